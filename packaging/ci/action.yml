name: Set up jaild
description: Installs jaild and jaild-shell, and sets the network policy for the steps that use that shell.
inputs:
  binary:
    description: The path of a static jaild. Leave it out if the jaild package is installed.
    default: ""
  mode:
    description: enforce, or audit to report without enforcing.
    default: enforce
  allow:
    description: Rules, separated by commas or white space.
    default: ""
  deny:
    description: Rules that beat the allowed ones, and that hold in audit mode too.
    default: ""
  config:
    description: A settings file. It is copied to where no step can change it, and its variables are expanded now.
    default: ""
  jail:
    description: step for a jail and a table for each step, or job for one jail and one table for all of them.
    default: step
  options:
    description: With jail set to job, more options for that jail, separated by white space, such as --proxy-env.
    default: ""
runs:
  using: node24
  main: main.cjs
  post: post.cjs
  # A step can rewrite post.cjs, so a job that has no jail to end does not run it.
  post-if: always() && env.JAILD_JOB != ''
