"""What a person chose for an origin: its columns, the keys to leave out, and the filters to do without."""

from collections.abc import Iterator, Sequence

from governance.access import Actor
from interchange.models import OriginChoices
from interchange.reading import Options, Reading
from interchange.report import LostFilter


class ImportChoices:
    """The stored choices, with this import's on top."""

    def __init__(self, actor: Actor, options: Options) -> None:
        self._workspace, self._options = actor.workspace, options
        self._stored = {each.origin: each for each in OriginChoices.objects.filter(workspace=actor.workspace)}

    @property
    def columns(self) -> dict[str, dict[str, str]]:
        return {origin: each.columns for origin, each in self._stored.items()}

    def excluded(self, reading: Reading) -> set[str]:
        unticked = {draft.content.key for draft in reading.drafts}.intersection(self._options.exclude)
        return set(self._before(reading.origin).excluded).difference(self._options.include) | unticked

    def accepts(self, origin: str, where: str) -> bool:
        return self._options.accept_lost_filters or where in self._before(origin).accepted

    def changed(
        self, readings: Sequence[Reading], lost: Sequence[tuple[str, LostFilter]]
    ) -> Iterator[OriginChoices]:
        """Yield an unsaved row for each origin whose choices this import changes."""
        for origin in sorted({reading.origin for reading in readings}):
            own = [reading for reading in readings if reading.origin == origin]
            before = self._before(origin)
            said = [reading.columns for reading in own if reading.columns is not None] or [before.columns]
            columns = {header: name for each in said for header, name in each.items()}
            excluded = sorted(set().union(*map(self.excluded, own)))
            accepted = sorted({each.where for of, each in lost if of == origin and each.accepted})
            if (columns, excluded, accepted) != (before.columns, before.excluded, before.accepted):
                yield OriginChoices(
                    workspace=self._workspace,
                    origin=origin,
                    columns=columns,
                    excluded=excluded,
                    accepted=accepted,
                )

    def _before(self, origin: str) -> OriginChoices:
        return self._stored.get(origin) or OriginChoices()
