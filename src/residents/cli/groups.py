"""`--help`, with the commands under headings."""

from typing import Any

from typer.core import TyperGroup

HEADINGS = {
    "Make a change": ("chat", "run", "fix", "refactor", "resume", "plan", "exec"),
    "Ask and find": ("ask", "locate", "impact"),
    "Keep or take back": ("diff", "apply", "undo", "redo", "checkpoint"),
    "Review": ("review", "report", "export", "verify", "runs", "show", "stats", "context"),
    "Serve and scale": ("acp", "mcp", "batch", "bench"),
    "Set up": ("init", "doctor", "trust", "library", "memory", "gc"),
}


class Grouped(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, names in HEADINGS.items():
            with formatter.section(heading):
                formatter.write_dl([(f"{name:<10}", self.commands[name].get_short_help_str(200)) for name in names])
