"""The answer to a single stage, as JSON."""

from dataclasses import replace

from pydantic import Field

from privgame.models.context.stage import Stage
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.results import Status
from privgame.models.maxmin.stage import StageResult
from privgame.models.maxmin.statements import Statement
from privgame.saved.form_schema import Json, Number
from privgame.saved.play_schema import Entry, SavedDecision, SavedRelease, decision_entry, heading
from privgame.saved.settings_schema import SavedStage, read_stage, stage_settings
from privgame.saved.stage_schema import SavedDeclared, declared_entry


class StageEntry(Entry, SavedDecision):
    bound: Number | None
    stage: SavedDeclared

    def read(self) -> Statement:
        return self._statement(self.stage.read())

    def _statement(self, stage: Stage | DeclaredStage) -> Statement:
        play, about = self.play(stage.names, stage.mixed), (Status(self.status), self.solver)
        result = stage.result_type(stage, self.value, self.bound, *play, *about, self.tolerance)
        return replace(Statement.of_stage(result, self.user), certificate={(0, 0): self.evidence()})


class ContextStageEntry(SavedRelease, StageEntry):
    bound: Number | None = Field(alias="upper_bound")
    stage: SavedStage

    def read(self) -> Statement:
        return self._statement(read_stage(self.stage))


def result_entry(statement: Statement, result: StageResult) -> Json:
    stage, entry = result.stage, heading(statement)
    if isinstance(stage, Stage):
        entry |= {"kind": "context_stage", "upper_bound": result.bound}
        entry |= decision_entry(statement, 0, 0, "release", stage.mixed)
        return entry | {"stage": stage_settings(stage)}
    assert isinstance(stage, DeclaredStage)
    entry |= {"kind": "stage", "bound": result.bound, **decision_entry(statement, 0, 0)}
    return entry | {"stage": declared_entry(stage, stage.prices)}
