"""`residents --help`, with the commands under headings."""

from typing import Any

from typer.core import TyperGroup

HEADINGS = {
    "Main commands": ("run", "fix", "refactor", "review", "chat"),
    "Keep or take back a change": ("diff", "apply", "undo", "redo", "resume", "checkpoint"),
    "Look before you change": ("ask", "locate", "impact", "plan"),
    "Set up a project": ("init", "doctor", "trust", "library", "memory", "gc"),
    "Look at past runs": ("runs", "show", "report", "stats", "context", "export", "verify"),
    "Work with other programs, or at scale": ("exec", "mcp", "acp", "batch", "bench"),
}


class Grouped(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args and " " in args[0] and not ctx.resilient_parsing:
            ctx.fail('A task needs a command before it, as in: residents run "..."')
        return super().resolve_command(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """The commands come before the options, each with the first sentence of its description."""
        for heading, names in HEADINGS.items():
            with formatter.section(heading):
                formatter.write_dl([(f"{name:<10}", self.commands[name].get_short_help_str(200)) for name in names])
        super().format_options(ctx, formatter)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        pass
