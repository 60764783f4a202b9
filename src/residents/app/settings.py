"""Every setting, with its default."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from residents.domain.addresses import MACHINE_SHELL, SANDBOX_SHELL
from residents.domain.chat import Role
from residents.domain.policy import PolicyName
from residents.domain.rules import RULES
from residents.domain.verdict import Verdict
from residents.models.choice import PREFIXES, Effort, ModelChoice, Sampling, parse_choice
from residents.sandbox.command import Grants

_DEFAULT_RESIDENTS = 25


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str | Path) else value


def _as_words(rule: str) -> str:
    shlex.split(rule)  # raises for a quote that is not closed
    return rule


def _known_rule(rule: str) -> str:
    if rule not in RULES:
        raise ValueError(f"the audit has no such rule; it has {', '.join(RULES)}")
    return rule


_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00]*$")]
Texts = Annotated[tuple[_Text, ...], BeforeValidator(_one_or_many)]
_Rules = Annotated[tuple[Annotated[_Text, AfterValidator(_as_words)], ...], BeforeValidator(_one_or_many)]
_AuditRules = Annotated[tuple[Annotated[_Text, AfterValidator(_known_rule)], ...], BeforeValidator(_one_or_many)]
_Paths = Annotated[tuple[Path, ...], BeforeValidator(_one_or_many)]
_Count = Annotated[int, Field(gt=0)]
_Amount = Annotated[float, Field(gt=0, le=1e9, allow_inf_nan=False)]


class Profile(BaseModel):
    """What a command under `exec` may do."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    writes: bool = False  # to the project
    allow_read: _Paths = ()
    allow_write: _Paths = ()
    allow_env: Texts = ()
    allow_network: bool = False
    allow_command: _Rules = ()
    deny_command: _Rules = ()
    max_memory: _Count | None = None
    max_minutes: _Amount | None = None

    @property
    def grants(self) -> Grants:
        return Grants(self.allow_read, self.allow_write, self.allow_env, self.allow_network, self.max_memory)


PROFILES = {"inspect": Profile(), "edit": Profile(writes=True), "network": Profile(writes=True, allow_network=True)}


def _not_built_in(name: str) -> str:
    if name in PROFILES:
        raise ValueError("that profile is built in, so give yours another name")
    return name


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", protected_namespaces=())

    check: Texts = ()
    timeout: _Amount = 600
    seed_faults: _Amount | None = None
    rounds: _Count = 4
    policy: PolicyName = "auto"
    format: bool = True
    after_edit: Texts = ()
    after_run: Texts = ()

    apply: bool = True
    commit: bool = False
    accept_unverified: bool = False
    allow_test_changes: bool = False
    allow: _AuditRules = ()
    yes: bool = False
    memory: bool = True
    language_servers: bool = Field(
        default=True, description="Ask language servers for the uses of a name. Default: true."
    )

    max_minutes: _Amount | None = None
    max_residents: _Count | None = None
    max_messages: Annotated[int, Field(ge=0)] = 100
    max_cost: _Amount | None = None
    max_tokens: _Count | None = None
    max_state_mb: _Count = Field(
        default=1024, description="The most disk space for each project's runs, in MB. Default: 1024."
    )

    model: _Text | None = None
    activation_model: _Text | None = None
    diagnosis_model: _Text | None = None
    escalate_to: _Text | None = None
    fallback_model: _Text | None = None
    base_url: _Text | None = None
    api_key_env: _Text | None = None
    context_window: _Count | None = None
    concurrency: _Count | None = None
    effort: Effort | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    max_reply_tokens: _Count | None = None

    sandbox: _Text = "auto"
    allow_read: _Paths = ()
    allow_write: _Paths = ()
    allow_env: Texts = ()
    allow_network: bool = False
    max_memory: _Count | None = None

    shell: Literal["sandbox", "machine", "off"] = "sandbox"
    allow_command: _Rules = ()
    deny_command: _Rules = ()

    profiles: dict[Annotated[_Text, AfterValidator(_not_built_in)], Profile] = Field(
        default={}, description="Your own profiles for `residents exec`, each a table of what a command may do."
    )

    @property
    def max_seconds(self) -> float | None:
        return self.max_minutes and self.max_minutes * 60

    @property
    def most_residents(self) -> int:
        return self.max_residents or _DEFAULT_RESIDENTS

    @property
    def sandbox_kind(self) -> str:
        """Checks must see what the shell resident has done to the machine."""
        return "none" if self.shell == "machine" else self.sandbox

    @property
    def shell_address(self) -> str:
        return {"sandbox": SANDBOX_SHELL, "machine": MACHINE_SHELL, "off": ""}[self.shell]

    @property
    def grants(self) -> Grants:
        return Grants(
            self.allow_read,
            self.allow_write,
            self.allow_env,
            self.allow_network or self.shell == "machine",
            self.max_memory,
        )

    def applies(self, verdict: Verdict) -> bool:
        """Whether a change with this verdict is written to the tree unasked."""
        return self.apply and verdict.outcome.is_applicable and (self.accept_unverified or not verdict.guesses)

    def check_models(self) -> None:
        """Raises for a model that is misnamed or has no key."""
        self.model_choices()
        self.stronger_choice()

    def model_choices(self) -> dict[Role, ModelChoice]:
        return {
            "resident": self._choice(self.model),
            "activation": self._choice(self.activation_model),
            "task": self._choice(self.activation_model),
            "diagnosis": self._choice(self.diagnosis_model),
            "review": self._choice(self.diagnosis_model),
        }

    def stronger_choice(self) -> ModelChoice | None:
        """None also where it is the residents' own model: there is nothing to move to."""
        choice = self._choice(self.escalate_to)
        return None if choice == self._choice(self.model) else choice

    def _choice(self, name: str | None) -> ModelChoice:
        is_for_others = self.activation_model or self.diagnosis_model or self.escalate_to or self.fallback_model
        choice = self._on_the_server(
            name or self.model, self.base_url if name or self.model or not is_for_others else None
        )
        sampling = Sampling(self.effort, self.temperature, self.max_reply_tokens)
        if not (other := self.fallback_model):
            return replace(choice, sampling=sampling)
        # The server may be the very thing that is down, so a provider's model is sought at the provider.
        is_elsewhere = other.partition(":")[0] in PREFIXES
        fallback = parse_choice(other, None) if is_elsewhere else self._on_the_server(other, self.base_url)
        return replace(choice, sampling=sampling, fallback=replace(fallback, sampling=sampling))

    def _on_the_server(self, name: str | None, url: str | None) -> ModelChoice:
        return parse_choice(
            name, url, api_key_env=self.api_key_env, context_window=self.context_window, concurrency=self.concurrency
        )
