from sessions.models.batch_notice import BatchNotice
from sessions.models.call import ApproverGroup, Signature, ToolCall
from sessions.models.register import Write
from sessions.models.run import Block, Run, Session, TraceStep

__all__ = [
    "ApproverGroup",
    "BatchNotice",
    "Block",
    "Run",
    "Session",
    "Signature",
    "ToolCall",
    "TraceStep",
    "Write",
]
