// Ends the job's jail, and writes its table.
const { spawnSync } = require("node:child_process");

const done = spawnSync("/usr/bin/jaild-shell", ["--end-job"], { stdio: "inherit" });
if (done.error) throw done.error;
process.exit(done.status ?? 1);
