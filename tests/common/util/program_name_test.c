#include "common/util/program_name.h"

#include <string.h>

#include "common/util/macros.h"
#include "tests/support/unit.h"

/* A bar stands for the NUL between two arguments. */
static const struct {
	const char *comm, *command_line, *name;
} cases[] = {
	{ "curl", "curl|-H|Bearer SECRET|https://SECRET@host|", "curl" },
	{ "env", "env|X=SECRET|prog|", "env" },
	{ "sudo", "sudo|python3|-c|SECRET|", "sudo" },
	{ "awk", "awk|SECRET|", "awk" },
	{ "x", "", "" },
	{ "game", "/opt/My Games/game|SECRET|", "/opt/My Games/game" },
	{ "A long game nam", "Z:\\My Games\\A long game name.exe|SECRET|",
	  "Z:\\My Games\\A long game name.exe" },

	{ "chrome", "/opt/chrome|--token=SECRET|--type=renderer|", "/opt/chrome --type=renderer" },
	{ "tool", "tool|--type=SECRET|--type|SECRET|", "tool" },
	{ "firefox", "firefox|-contentproc|{SECRET}|7|tab|", "firefox -contentproc tab" },

	{ "sh", "sh|-c|login SECRET|", "sh -c" },
	{ "bash", "/bin/bash|-lc|SECRET|SECRET.sh|", "/bin/bash -c" },
	{ "bash", "bash|-s|SECRET|", "bash -s" },
	{ "bash", "-bash|--norc|-eo|pipefail|+x|run|SECRET|", "-bash run" },
	{ "python3", "python3|-c|SECRET|", "python3 -c" },
	{ "python3", "python3|-ucSECRET|", "python3 -c" },
	{ "python3", "python3|-|SECRET|", "python3" },
	{ "python3", "python3|-u|-m|http.server|SECRET|", "python3 -m http.server" },
	{ "python3", "python3|-mpytest|SECRET|", "python3 -m pytest" },
	{ "python3.11", "python3.11|-X|SECRET|-WSECRET|--|my job|SECRET|", "python3.11 my job" },
	{ "perl", "perl|-MSECRET|-I|SECRET|-w|tool|SECRET|", "perl tool" },
	{ "perl", "perl|-ne|SECRET|", "perl -e" },
	{ "node", "node|--token|SECRET|app.js|SECRET|", "node app.js" },
	{ "node", "node|--unknown|app|SECRET|", "node" },
	{ "node", "node|--eval=SECRET|SECRET|", "node" },
	{ "node", "node|--require|SECRET.js|--max=SECRET|app|", "node app" },
	{ "java", "java|-Dkey=SECRET|-cp|SECRET|org.Main|SECRET|", "java org.Main" },
	{ "java", "java|-Xmx1g|-jar|game.jar|SECRET|", "java -jar game.jar" },
	{ "bun", "bun|-e|SECRET.js|", "bun" },
	{ "tclsh8.6", "tclsh8.6|job.tcl|SECRET|", "tclsh8.6 job.tcl" },
	{ "php", "php|-d|key=SECRET|-r|SECRET|", "php -r" },

	/* Titles. */
	{ "chrome", "/opt/chrome --type=gpu-process --key=SECRET/chrome|||",
	  "/opt/chrome --type=gpu-process" },
	{ "renamed", "/opt/My App/app --type=zygote SECRET", "/opt/My --type=zygote" },
	{ "worker", "/bin/run SECRET /bin/worker", "/bin/run" },
	{ "worker", "worker SECRET|SECRET|", "worker" },
	{ "worker", "TOKEN=SECRET worker", "worker" },
	{ "nginx", "nginx: worker process SECRET", "nginx: worker" },
	{ "sshd", "sshd: SECRET@pts/0|", "sshd:" },
	{ "python3", "python3 -u job.py --key SECRET", "python3 job.py" },
	{ "python3", "python3 -W a SECRET job.py", "python3" },
};

TEST(keeps_what_tells_processes_apart_and_nothing_else)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const size_t size = strlen(cases[i].command_line);
		char line[128];

		memcpy(line, cases[i].command_line, size + 1);
		for (char *bar = line; (bar = memchr(bar, '|', line + size - bar));)
			*bar = '\0';
		assert_string_equal(program_name_of(line, size, cases[i].comm).text, cases[i].name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keeps_what_tells_processes_apart_and_nothing_else),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
