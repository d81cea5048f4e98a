from django import template

from sessions.privacy.retention import retention_days

register = template.Library()
register.simple_tag(retention_days)
