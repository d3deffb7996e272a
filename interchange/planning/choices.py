"""What a person chose for an origin: its columns, the keys to leave out, and the filters to do without."""

from collections.abc import Iterator, Mapping, Sequence

from governance.access import Actor
from interchange.models import OriginChoices
from interchange.reading import Options, Reading
from interchange.report import LostFilter


class ImportChoices:
    """The stored choices, with this import's on top."""

    def __init__(self, actor: Actor, options: Options) -> None:
        self.has_new_choice = False  # known once `changed` has run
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

    def skipped_before(self, origin: str) -> set[str]:
        return set(self._before(origin).skipped)

    def changed(
        self,
        readings: Sequence[Reading],
        lost: Sequence[tuple[str, LostFilter]],
        skipped: Mapping[str, set[str]],
    ) -> Iterator[OriginChoices]:
        """Yield an unsaved row for each origin whose choices this import changes."""
        for origin in sorted({reading.origin for reading in readings}):
            own = [reading for reading in readings if reading.origin == origin]
            before = self._before(origin)
            said = [reading.columns for reading in own if reading.columns is not None] or [before.columns]
            columns = {header: name for each in said for header, name in each.items()}
            excluded = sorted(set().union(*map(self.excluded, own)))
            accepted = sorted({each.where for of, each in lost if of == origin and each.accepted})
            after = {
                "columns": columns,
                "excluded": excluded,
                "accepted": accepted,
                "skipped": sorted(skipped[origin]),
            }
            if altered := {name for name, value in after.items() if value != getattr(before, name)}:
                self.has_new_choice |= altered != {"skipped"}
                yield OriginChoices(workspace=self._workspace, origin=origin, **after)

    def _before(self, origin: str) -> OriginChoices:
        return self._stored.get(origin) or OriginChoices()
