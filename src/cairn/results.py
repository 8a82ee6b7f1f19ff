"""The types that `Cairn`'s methods return, for annotations. Read their fields by name: later versions may add more."""

from cairn.api.outcomes.backlog import (
    Accepted,
    Claim,
    Evidence,
    Feature,
    Features,
    HarnessCheck,
    HarnessRun,
    NextFeature,
    Prompt,
    Verdict,
)
from cairn.api.outcomes.control import ForgottenSession, Pause, Uninstalled
from cairn.api.outcomes.distilling import Distilled
from cairn.api.outcomes.forgetting import Forgotten, Lookalike
from cairn.api.outcomes.memory import (
    BlameLine,
    FileChange,
    FileSize,
    MemoryCapture,
    MemoryDifference,
    MemoryFile,
    MemoryRestore,
    Snapshot,
    SnapshotFiles,
)
from cairn.api.outcomes.notes import Committed, ContextDifference, ContextRestore, SessionsRead, SkippedTranscript
from cairn.api.outcomes.sharing import (
    Events,
    Exchange,
    HeldFile,
    HiddenNote,
    Pulled,
    PulledMemory,
    Pushed,
    PushedMemory,
)
from cairn.api.outcomes.transfer import Backup, BackupImport, Exported, Migration
from cairn.api.outcomes.upkeep import Health, Initialized, InitializedGlobally, Setting, Settings
from cairn.base.values import Listing
from cairn.briefing.item import Item
from cairn.briefing.model import Notice
from cairn.briefing.render import Row
from cairn.briefing.resume import Briefing
from cairn.briefing.session_summary import SessionSummary
from cairn.doctor.findings import Finding
from cairn.harness.audit import Problem
from cairn.harness.ledger import LedgerRow
from cairn.harness.morning.need import Need, Remedy
from cairn.harness.morning.status import HarnessStatus, OtherRun
from cairn.harness.morning.usage import FeatureUsage, SessionUsage, Usage
from cairn.harness.scaffold import Scaffolded
from cairn.importers.jsonl import Imported
from cairn.install.next_step import NextStep
from cairn.install.setup import Step
from cairn.recall.description import Description
from cairn.recall.knowledge import ReviewEntry
from cairn.recall.learned import Learned
from cairn.recall.outline import Outline, TestResult
from cairn.recall.overview import BranchOverview
from cairn.recall.pack import Checkpoint, Pack
from cairn.recall.projects import ProjectOverview
from cairn.recall.search import Hit
from cairn.recall.show.shown import (
    ChangedFile,
    Shown,
    ShownCommit,
    ShownMemory,
    ShownNote,
    ShownSession,
    ShownSnapshot,
)
from cairn.recall.why import Explanation, Reason, Story
from cairn.report.page import Report

__all__ = [
    "Accepted",
    "Backup",
    "BackupImport",
    "BlameLine",
    "BranchOverview",
    "Briefing",
    "ChangedFile",
    "Checkpoint",
    "Claim",
    "Committed",
    "ContextDifference",
    "ContextRestore",
    "Description",
    "Distilled",
    "Events",
    "Evidence",
    "Exchange",
    "Explanation",
    "Exported",
    "Feature",
    "FeatureUsage",
    "Features",
    "FileChange",
    "FileSize",
    "Finding",
    "Forgotten",
    "ForgottenSession",
    "HarnessCheck",
    "HarnessRun",
    "HarnessStatus",
    "Health",
    "HeldFile",
    "HiddenNote",
    "Hit",
    "Imported",
    "Initialized",
    "InitializedGlobally",
    "Item",
    "Learned",
    "LedgerRow",
    "Listing",
    "Lookalike",
    "MemoryCapture",
    "MemoryDifference",
    "MemoryFile",
    "MemoryRestore",
    "Migration",
    "Need",
    "NextFeature",
    "NextStep",
    "Notice",
    "OtherRun",
    "Outline",
    "Pack",
    "Pause",
    "Problem",
    "ProjectOverview",
    "Prompt",
    "Pulled",
    "PulledMemory",
    "Pushed",
    "PushedMemory",
    "Reason",
    "Remedy",
    "Report",
    "ReviewEntry",
    "Row",
    "Scaffolded",
    "SessionSummary",
    "SessionUsage",
    "SessionsRead",
    "Setting",
    "Settings",
    "Shown",
    "ShownCommit",
    "ShownMemory",
    "ShownNote",
    "ShownSession",
    "ShownSnapshot",
    "SkippedTranscript",
    "Snapshot",
    "SnapshotFiles",
    "Step",
    "Story",
    "TestResult",
    "Uninstalled",
    "Usage",
    "Verdict",
]
