// A real terminal for the interactive screens: a shell in a tmux server of the test's own.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { check, hearthPath, lacks, run, scratch, until } from "./hearth.js";

export const lacksTerminal = lacks("tmux", "bash");

const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/** Opens an 80 by 24 terminal, which is closed when the test ends. */
export function openTerminal(t, env = {}) {
  const folder = scratch();
  const socket = ["-u", "-f", "/dev/null", "-S", join(folder, "tmux")];
  const options = { cwd: folder, env: { LC_ALL: "C.UTF-8", HOME: folder, TMUX: "", ...env } };
  const tmux = (...args) => check("tmux", [...socket, ...args], options).stdout;
  // This shell has no line editing, so it never restores the terminal's modes itself.
  const shell = ["bash", "--norc", "--noediting", "-i"];
  tmux("new-session", "-d", "-x", "80", "-y", "24", ...shell);
  t.after(() => run("tmux", [...socket, "kill-server"], options));

  const terminal = {
    tmux,
    folder,
    screen: () => tmux("capture-pane", "-p"),
    ask: (format) => tmux("display-message", "-p", format).trim(),
    press: (...keys) => tmux("send-keys", ...keys),
    /** Waits until the screen matches, and returns it. */
    async shows(pattern) {
      let screen;
      const matches = () => {
        screen = terminal.screen();
        return typeof pattern === "function" ? pattern(screen) : pattern.test(screen);
      };
      await until(matches, `the screen to show ${pattern}`).catch((error) => {
        throw new Error(`${error.message}\n${screen}`);
      });
      return screen;
    },
    /** Starts hearth, which leaves its pid in the file `pid`. "status N" is printed at its end. */
    launch(args, redirection = "") {
      const command = [hearthPath, ...args].map(quoted).join(" ");
      writeFileSync(
        join(folder, "go"),
        `trap : INT; ulimit -c 0; printf '\\033[H\\033[2J'; stty -g > before\n` +
          `sh -c 'echo $$ > pid; exec "$@"' sh ${command} ${redirection}\n` +
          `status=$?; [ "$(stty -g)" = "$(cat before)" ] && echo "status $status, modes kept"\n`,
      );
      terminal.press("sh go", "Enter");
    },
  };
  return terminal;
}
