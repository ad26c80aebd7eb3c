// Only an action in JavaScript can have a step at the end of the job. The runner brings its own Node for it.
const { spawnSync } = require("node:child_process");

const done = spawnSync("/bin/sh", [`${__dirname}/set-up`], { stdio: "inherit" });
if (done.error) throw done.error;
process.exit(done.status ?? 1);
