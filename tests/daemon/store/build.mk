# The test stands between the store and these functions, to fail each call in turn.
FAILING_CALLS := malloc calloc realloc reallocarray strdup openat64 pwrite64 pwritev64 \
	posix_fallocate64 sendfile64 fdatasync renameat
$(BUILD)/unit/daemon/store/failures_test: private override LDFLAGS += $(FAILING_CALLS:%=-Wl,--wrap=%)
