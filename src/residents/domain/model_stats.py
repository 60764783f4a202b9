"""How a model's replies have turned out, and the policy that this calls for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from residents.domain.policy import BALANCED, LIGHT, STRICT, Policy
from residents.domain.reply_error import ReplyError

SOUND = "sound"
_ERRORS_FOR_BALANCED, _SHARE_FOR_BALANCED = 3, 0.4
_ERRORS_FOR_STRICT, _SHARE_FOR_STRICT = 5, 0.7

Tally = dict[str, float]  # by `ReplyError`, or SOUND. Old counts decay, so they are fractions


@dataclass(frozen=True)
class ModelStats:
    free: Tally = field(default_factory=Tally)  # under `light` and `balanced`
    strict: Tally = field(default_factory=Tally)  # never changes the policy: most candidates are expected to fail

    def __add__(self, other: "ModelStats") -> "ModelStats":
        return ModelStats(_sum(self.free, other.free), _sum(self.strict, other.strict))

    def with_grade(self, error: ReplyError | None, policy: Policy) -> "ModelStats":
        tally = {error.value if error else SOUND: 1.0}
        return self + (ModelStats(strict=tally) if policy.small_questions else ModelStats(free=tally))

    def faded(self, kept: float) -> "ModelStats":
        free, strict = ({kind: count * kept for kind, count in counts.items()} for counts in (self.free, self.strict))
        return replace(self, free=free, strict=strict)

    @property
    def calls_for(self) -> tuple[Policy, str]:
        """With the reason. A failing check says that the task is hard, not that the model needs more structure."""
        malformed, misplaced, unchanged, sound = (
            self.free.get(kind, 0)
            for kind in (ReplyError.FORMAT, ReplyError.WRONG_FILE, ReplyError.MISSING_CHANGE, SOUND)
        )
        unusable = malformed + unchanged
        errors = unusable + misplaced
        replies = errors + sound
        recent = f"of its last {replies:.0f} replies"
        if round(unusable) >= _ERRORS_FOR_STRICT and unusable >= replies * _SHARE_FOR_STRICT:
            return STRICT, f"{unusable:.0f} {recent} broke the format or changed nothing"
        if round(errors) >= _ERRORS_FOR_BALANCED and errors >= replies * _SHARE_FOR_BALANCED:
            return BALANCED, f"{errors:.0f} {recent} broke the format, were for another file or changed nothing"
        return LIGHT, ""

    def __str__(self) -> str:
        parts = {"under light or balanced": _in_words(self.free), "under strict": _in_words(self.strict)}
        return "; ".join(f"{where}: {counts}" for where, counts in parts.items() if counts)


def _sum(one: Mapping[str, float], other: Mapping[str, float]) -> Tally:
    return {kind: one.get(kind, 0) + other.get(kind, 0) for kind in sorted({*one, *other})}


def _in_words(tally: Tally) -> str:
    kinds = (kind for kind in (SOUND, *ReplyError) if round(tally.get(kind, 0)))
    return ", ".join(f"{tally[kind]:.0f} {kind.replace('_', ' ')}" for kind in kinds)
