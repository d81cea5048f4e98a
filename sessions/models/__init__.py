from sessions.models.batch_notice import BatchNotice
from sessions.models.call import ApproverGroup, Signature, ToolCall
from sessions.models.register import Write
from sessions.models.run import Block, FailedRun, Image, Run, Session, TraceStep

__all__ = [
    "ApproverGroup",
    "BatchNotice",
    "Block",
    "FailedRun",
    "Image",
    "Run",
    "Session",
    "Signature",
    "ToolCall",
    "TraceStep",
    "Write",
]
