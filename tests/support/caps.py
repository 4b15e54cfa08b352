"""Limits on a child's memory and CPU time, which unlike a timeout hold on a loaded machine."""
import resource

MIB = 1 << 20


def capped(cpu_s=10, heap_mib=64, file_mib=1024):
    """Arguments for subprocess.run(). RLIMIT_DATA counts all of the heap."""
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (int(heap_mib * MIB),) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_s, cpu_s))
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_mib * MIB, file_mib * MIB))

    return dict(preexec_fn=cap)
