from config.core.models.breaker import Breaker
from config.core.models.installation import Installation, SigningKey
from config.core.models.notice import Notice
from config.core.models.record import AuditEntry, AuditHead

__all__ = ["AuditEntry", "AuditHead", "Breaker", "Installation", "Notice", "SigningKey"]
