"""Variants of the harness for `residents bench --variant`, most of which switch one mechanism off.

They follow the ablations of HERMES and of Cho, and the levels H0 to H3 of AI Harness Engineering. Start at `VARIANTS`
below; `no_planning.py` is a short example.
"""

from residents.app.run.variant import FULL, Variant
from residents.bench.variants.central_editor import CentralEditor
from residents.bench.variants.ladder import H0, H1, H2, MinimalWrapper
from residents.bench.variants.no_activation import NoActivation
from residents.bench.variants.no_diagnosis import NoDiagnosis
from residents.bench.variants.no_execution import NoExecution
from residents.bench.variants.no_messages import NoMessages
from residents.bench.variants.no_planning import NoPlanning
from residents.bench.variants.no_recovery import NoRecovery

VARIANTS: dict[str, Variant] = {
    "full": FULL,
    "central-editor": CentralEditor(),
    "no-messages": NoMessages(),
    "no-execution": NoExecution(),
    "no-diagnosis": NoDiagnosis(),
    "no-activation": NoActivation(),
    "h0": H0(),
    "h1": H1(),
    "h2": H2(),
    "h3": FULL,
    "minimal-wrapper": MinimalWrapper(),
    "no-planning": NoPlanning(),
    "no-recovery": NoRecovery(),
}
