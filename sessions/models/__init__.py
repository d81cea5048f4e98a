from sessions.models.batch import Batch
from sessions.models.batch_notice import BatchNotice
from sessions.models.call import ApproverGroup, Signature, ToolCall
from sessions.models.case import RejectionCase
from sessions.models.compact_task import CompactTask
from sessions.models.file import FileTable, QueryRows, UserFile
from sessions.models.memory import MemoryProfile, UserMemory
from sessions.models.outcome import Feedback, RunSummary
from sessions.models.register import Write
from sessions.models.retention import Retention
from sessions.models.rollup import HourlyFigures, LastUse, TotalFigures
from sessions.models.run import Block, FailedRun, Run, Session, TraceStep
from sessions.models.run_tool import RunTool
from sessions.models.trigger import Firing, Trigger

__all__ = [
    "ApproverGroup",
    "Batch",
    "BatchNotice",
    "Block",
    "CompactTask",
    "FailedRun",
    "Feedback",
    "FileTable",
    "Firing",
    "HourlyFigures",
    "LastUse",
    "MemoryProfile",
    "QueryRows",
    "RejectionCase",
    "Retention",
    "Run",
    "RunSummary",
    "RunTool",
    "Session",
    "Signature",
    "ToolCall",
    "TotalFigures",
    "TraceStep",
    "Trigger",
    "UserFile",
    "UserMemory",
    "Write",
]
