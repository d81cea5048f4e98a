import re

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from config.core.fields import SecretField
from config.core.validators import validate_header_value, validate_http_address
from config.core.versioned import VersionedModel, history


def validate_key_variable(name: str) -> None:
    """Its value goes to an address that the same person chooses, so it must be a model's key."""
    is_key_name = re.fullmatch(r"[A-Z][A-Z0-9_]*", name) and name.endswith(("KEY", "TOKEN"))
    if not is_key_name or name.startswith(("COUNTERSIGN_", "AWS_SECRET", "AWS_SESSION")):
        raise ValidationError(
            _("Name a provider's key, such as OPENAI_API_KEY: capitals, ending in KEY or TOKEN.")
        )


class LanguageModel(VersionedModel):
    name = models.SlugField(
        _("name"),
        unique=True,
        help_text=_("Short, such as “main”. Versions and bundles refer to it, so it is final."),
    )
    model = models.CharField(
        _("provider and model"),
        max_length=200,
        help_text=_("Such as openai/gpt-5.5. For any OpenAI-compatible server, use openai/NAME."),
    )
    api_base = models.CharField(
        _("address"),
        max_length=500,
        blank=True,
        validators=[validate_http_address],
        help_text=_("Leave empty for the provider's own. Otherwise it usually ends in /v1."),
    )
    api_key = SecretField(_("API key"), blank=True, validators=[validate_header_value])
    api_key_env = models.CharField(
        _("or the key's environment variable"),
        max_length=100,
        blank=True,
        validators=[validate_key_variable],
    )
    timeout_seconds = models.PositiveIntegerField(
        _("time-out in seconds"),
        default=120,
        validators=[MinValueValidator(1), MaxValueValidator(3600)],
        help_text=_("How long the model may stay silent."),
    )
    input_price = models.DecimalField(
        _("price per million input tokens"),
        max_digits=12,
        decimal_places=6,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
    )
    output_price = models.DecimalField(
        _("price per million output tokens"),
        max_digits=12,
        decimal_places=6,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
    )

    history = history(without=("api_key",))

    class Meta:
        db_table = "ac_model"
        ordering = ["name"]
        verbose_name = _("model")
        verbose_name_plural = _("models")

    def __str__(self) -> str:
        return self.name

    def destination(self) -> object:
        # With no address the provider decides, and with no provider the model's name does.
        provider, slash, _name = self.model.partition("/")
        return self.api_base.rstrip("/"), provider if slash or not self.api_base else "openai"
