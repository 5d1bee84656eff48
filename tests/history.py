"""A project in a git repository, and programs whose changes `check --base` judges."""

import os
import subprocess
import sys
from collections.abc import Mapping

from support import Project

MARKER = ', "cache_control": {"type": "ephemeral"}'
GUIDE = '"Spring tides follow the new and the full moon, and neap tides the quarters. " * 100'

CACHED = f"""\
import anthropic

client = anthropic.Anthropic()
MODEL = "claude-sonnet-4-6"
GUIDE = {GUIDE}


def ask(question):
    return client.messages.create(
        model=MODEL,
        max_tokens=500,
        system=[{{"type": "text", "text": GUIDE{MARKER}}}],
        messages=[{{"role": "user", "content": question}}],
    )
"""
UNMARKED = CACHED.replace(MARKER, "")

# A warning, though the guide ahead of the clock is cached.
LATE_CLOCK = f"""\
from datetime import datetime

import openai

client = openai.OpenAI()
GUIDE = {GUIDE}


def chat(history, question):
    system = f"{{GUIDE}} It is {{datetime.now()}}."
    turns = [{{"role": "system", "content": system}}, *history]
    turns.append({{"role": "user", "content": question}})
    return client.chat.completions.create(model="gpt-4.1", messages=turns)
"""
EARLY_CLOCK = LATE_CLOCK.replace(
    "{GUIDE} It is {datetime.now()}.", "It is {datetime.now()}. {GUIDE}"
)


class Repository(Project):
    def call(self, *command: str, **env: str) -> subprocess.CompletedProcess[str]:
        # Neither the developer's git settings nor a surrounding git hook may reach this repository.
        env |= {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "PRE_COMMIT_HOME": str(self.root / ".git/home")}
        env["PATH"] = os.path.dirname(sys.executable) + os.pathsep + env["PATH"]
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"}
        return subprocess.run(command, cwd=self.root, env=env, capture_output=True, text=True)

    def git(self, *arguments: str) -> str:
        done = self.call("git", *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def commit(self, files: Mapping[str, str | bytes]) -> "Repository":
        self.write(files)
        if not (self.root / ".git").exists():
            self.git("init", "--initial-branch=main")
        self.git("add", "--all")
        self.git("commit", "--no-verify", "--allow-empty", "--message=change")
        return self

    def change(self, files: Mapping[str, str | None]) -> "Repository":
        """None deletes a file, and its folder if that is left empty."""
        for name, content in files.items():
            if content is None:
                self.git("rm", "--quiet", "--force", name)
            else:
                self.write({name: content})
        return self

    def blocking(self, *arguments: str) -> list[str]:
        return self.verdicts("--base", "HEAD", "--min-severity", "warning", *arguments)
