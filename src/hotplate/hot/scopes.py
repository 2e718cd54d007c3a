"""What nested templates and groups have in common: one step of expanding."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import field
from typing import Any, TypeVar

from hotplate.model.classes import dataclass
from hotplate.model.coerce import Coercion
from hotplate.model.errors import Problem
from hotplate.model.expressions import Attr
from hotplate.model.fields import Shape
from hotplate.model.graph import Expansion, Item, ScopeState
from hotplate.model.outline import Section
from hotplate.model.values import Json, Unknown, has_unknown, reveal
from . import limits
from .context import Findings, Frame, Undecided, Use
from .functions import with_plain_keys

S = TypeVar("S", bound=Shape)


class Opaque(Exception):
    """Nothing can be said of what is inside: because of a fault, or offline, because of an Unknown."""


@dataclass
class Opening:
    """One expansion of one scope."""

    use: Use
    inputs: Json
    state: ScopeState
    findings: Findings = field(default_factory=Findings)
    section: Section | None = None  # of a template

    @property
    def offline(self) -> bool:
        return self.use.outer.run.context.offline

    def complain(self, message: str, *path: str | int, hint: str | None = None) -> None:
        self.findings.problems.append(Problem(message, self.use.locate(path), self.use.address, hint))

    def warn(self, message: str, *path: str | int, hint: str | None = None) -> None:
        self.findings.warnings.append(Problem(message, self.use.locate(path), self.use.address, hint))

    def known(self, value: Any) -> Any:
        """The plain value of something that decides which members there are."""
        if has_unknown(value):
            raise Opaque if self.offline else Undecided
        return reveal(value)

    def opened(self, value: Any) -> Any:
        """A map whose keys can be read, though its values may be secret or unknown."""
        if isinstance(value, Unknown):
            self.known(value)
        return with_plain_keys(value)

    def checked(self, shape: type[S], section: str = "properties") -> S:
        coercion = Coercion()
        values = coercion.shape(shape, self.opened(self.inputs[section]))
        for complaint in coercion.complaints:
            self.complain(str(complaint), section, *complaint.path, hint=complaint.hint)
        if coercion.complaints:
            raise Opaque
        return shape(values)

    @property
    def _name(self) -> str:
        suffix = hashlib.sha256(str(self.state.id).encode()).hexdigest()[:12]
        usual = f"{self.use.outer.stack_name}-{self.use.name}"[:242] + f"-{suffix}"
        # An adopted stack keeps the name that Heat gave it, which its servers' user data may hold.
        return self.state.memo.get("stack_name") or usual

    def frame(self, template: str | None = None) -> Frame:
        use, outer = self.use, self.use.outer
        if outer.depth >= limits.NESTING:
            outer.run.excess = outer.run.excess or Problem(
                limits.TOO_DEEP, use.locate(("type",)), use.address
            )
        if outer.run.excess:
            self.findings.problems.append(outer.run.excess)
            raise Opaque
        return outer.but(
            address=use.address,
            stack_name=self._name,
            stack_id=self.state.id,
            project_id=self.state.project,
            registry=outer.registry.within(use.name, template),
            files=(template, *outer.files) if template else outer.files,
            facade={
                "metadata": self.inputs["metadata"],
                "update_policy": self.inputs["update_policy"],
                "deletion_policy": use.policy.value,
            },
            depth=outer.depth + 1,
            is_group=template is None,
            nulls=frozenset(),
        )

    def result(
        self, items: Sequence[Item], attribute: Callable[[Attr], Any], reference: Any = None, **memo: Any
    ) -> Expansion:
        return Expansion(
            items,
            attribute,
            reference,
            {
                **self.state.memo,
                **{key: value for key, value in memo.items() if value or key in self.state.memo},
            },
            list(dict.fromkeys(self.findings.problems)),
            list(dict.fromkeys(self.findings.warnings)),
            self.findings.lookups,
            section=self.section or Section(self._name, self.state.id),
        )
