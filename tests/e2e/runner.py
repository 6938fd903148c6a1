"""Runs the steps of action.yml as GitHub's runner would: no INPUT_* variables, outputs by file."""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


@dataclass
class Done:
    failed: bool
    log: str
    outputs: dict
    summary: str


def evaluate(expression, context):
    """The part of the expression language that action.yml uses."""
    for operator, decides in (("||", True), ("&&", False)):
        if operator in expression:
            values = [evaluate(part, context) for part in expression.split(operator)]
            return next((value for value in values if bool(value) == decides), values[-1])
    if comparison := re.fullmatch(r"(.*)([=!])=(.*)", expression):
        left, operator, right = comparison.groups()
        return (evaluate(left, context) == evaluate(right, context)) == (operator == "=")
    if (term := expression.strip()).startswith("'"):
        return term.strip("'")
    for key in term.split("."):
        context = context.get(key, {})
    return context or ""


def fill(text, context):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda match: evaluate(match[1], context), text)


def run_action(workspace, home, event_name, event, inputs=None, env=None, token="", action=ROOT):
    """`home` stands for the runner's own folders, which outlast a job."""
    temp = Path(tempfile.mkdtemp(dir=home))
    (temp / "event.json").write_text(json.dumps(event))
    (temp / "summary").touch()
    context = {"github": {"event": event, "token": token}, "steps": {}, "always()": True}
    defaults = {name: fill(about["default"], context) for name, about in ACTION["inputs"].items()}
    assert (inputs or {}).keys() <= defaults.keys()
    context["inputs"] = defaults | (inputs or {})
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("GITHUB_", "NVIDIA_"))}
    environment |= {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_ACTION_PATH": str(action),
        "GITHUB_ENV": str(temp / "env"),
        "GITHUB_EVENT_NAME": event_name,
        "GITHUB_EVENT_PATH": str(temp / "event.json"),
        "GITHUB_STEP_SUMMARY": str(temp / "summary"),
        "KERNEL_LEDGER_LOCKS": str(home),
        "RUNNER_TEMP": str(temp),
        "RUNNER_TOOL_CACHE": str(home / "tools"),
    } | (env or {})

    failed, log = False, ""
    for number, step in enumerate(ACTION["runs"]["steps"]):
        condition = step.get("if", "'yes'")
        if (failed and "always()" not in condition) or not evaluate(condition, context):
            continue
        (output := temp / f"output-{number}").touch()
        own = {name: fill(value, context) for name, value in step["env"].items()}
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", step["run"]],
            cwd=workspace,
            env=environment | own | {"GITHUB_OUTPUT": str(output)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        failed, log = failed or done.returncode != 0, log + done.stdout
        pairs = (line.split("=", 1) for line in output.read_text().splitlines())
        context["steps"][step.get("id")] = {"outputs": dict(pairs)}
    outputs = {name: fill(about["value"], context) for name, about in ACTION["outputs"].items()}
    return Done(failed, log, outputs, (temp / "summary").read_text())


def commands(log):
    """The workflow commands that the runner would obey in a log."""
    obeyed, resume = [], None
    for line in log.splitlines():
        command = re.match(r"\s*::([^: ]+)", line) or re.search(r"##\[([^] ]+)", line)
        if resume:
            resume = None if command and command[1] == resume else resume
        elif command and command[1] == "stop-commands":
            resume = line.split("::")[2]
        elif command:
            obeyed.append(command[1])
    assert resume is None, "commands were never resumed"
    return obeyed
