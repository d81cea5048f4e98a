from config.core.models.blob import Blob
from config.core.models.breaker import Breaker
from config.core.models.installation import Installation, SigningKey
from config.core.models.notice import Notice
from config.core.models.record import AuditEntry, AuditHead

__all__ = ["AuditEntry", "AuditHead", "Blob", "Breaker", "Installation", "Notice", "SigningKey"]
