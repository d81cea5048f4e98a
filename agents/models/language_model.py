import re
from collections.abc import Iterator
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, transaction
from django.utils.translation import gettext_lazy as _

from agents.llm import extras, providers
from config.core.fields import ExactJSONField, SecretField
from config.core.installation import renew_live_stamp
from config.core.validators import validate_header_value, validate_http_address
from config.core.versioned import VersionedModel, history

_SECONDS = [MinValueValidator(1), MaxValueValidator(3600)]


def validate_key_variable(name: str) -> None:
    """Its value goes to an address that the same person chooses, so it must be a model's key."""
    is_key_name = re.fullmatch(r"[A-Z][A-Z0-9_]*", name) and name.endswith(("KEY", "TOKEN"))
    if not is_key_name or name.startswith(("COUNTERSIGN_", "AWS_SECRET", "AWS_SESSION")):
        raise ValidationError(
            _("Name a provider's key, such as OPENAI_API_KEY: capitals, ending in KEY or TOKEN.")
        )


def validate_provider(name: str) -> None:
    provider, slash, model = name.partition("/")
    if not name.isprintable() or " " in name or (slash and not (provider and model)):
        raise ValidationError(_("Write PROVIDER/NAME, without spaces."))
    if slash and not providers.is_known(provider, model):
        message = _(
            "No provider is called “%(provider)s”. Check its spelling. For a model of this name "
            "on an OpenAI-compatible server, write openai/%(name)s."
        )
        raise ValidationError(message % {"provider": provider, "name": name})


def validate_base_address(address: str) -> None:
    if "?" in address or "#" in address:
        raise ValidationError(_("Leave out “?” and what follows. A query goes in “extra query”."))
    if path := re.search(r"(?i)/(chat/completions|completions|v1/messages)/*$", address):
        raise ValidationError(_("Leave out “%s”: it is added for you.") % path[0])


def _price(label: Any) -> Any:
    return models.DecimalField(
        label,
        max_digits=12,
        decimal_places=6,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
    )


class LanguageModel(VersionedModel):
    class ToolChoice(models.TextChoices):
        AUTO = "auto", _("The model decides")
        REQUIRED = "required", _("It must call a tool before it answers")

    class Caching(models.TextChoices):
        AUTO = "auto", _("Mark the prompt for Claude models")
        ALWAYS = "always", _("Always mark the prompt")
        NEVER = "never", _("Never mark the prompt")

    name = models.SlugField(
        _("name"),
        unique=True,
        help_text=_("Short, such as “main”. Versions and bundles refer to it, so it is final."),
    )
    model = models.CharField(
        _("provider and model"),
        max_length=200,
        validators=[validate_provider],
        help_text=_("Such as openai/gpt-5.5. For any OpenAI-compatible server, use openai/NAME."),
    )
    api_base = models.CharField(
        _("address"),
        max_length=500,
        blank=True,
        validators=[validate_http_address, validate_base_address],
        help_text=_("Leave empty for the provider's own. Otherwise it usually ends in /v1."),
    )
    api_key = SecretField(_("API key"), blank=True, validators=[validate_header_value])
    api_key_env = models.CharField(
        _("or the key's environment variable"),
        max_length=100,
        blank=True,
        validators=[validate_key_variable],
    )
    extra_headers = SecretField(
        _("extra headers"),
        blank=True,
        validators=[extras.validate_extra_headers],
        help_text=_('A JSON object, such as {"api-key": "…"}. It is kept secret.'),
    )
    extra_query = SecretField(
        _("extra query"),
        blank=True,
        validators=[extras.validate_extra_query],
        help_text=_('A JSON object, such as {"api-version": "2024-10-21"}. It is kept secret.'),
    )
    extra_body = ExactJSONField(
        _("extra body"),
        null=True,
        blank=True,
        validators=[extras.validate_extra_body],
        help_text=_('A JSON object, such as {"reasoning_effort": "low"}. Put no key here.'),
    )

    timeout_seconds = models.PositiveIntegerField(
        _("seconds to the first token"), default=120, validators=_SECONDS
    )
    stall_seconds = models.PositiveIntegerField(
        _("seconds between tokens"),
        null=True,
        blank=True,
        validators=_SECONDS,
        help_text=_("Leave empty for the same as to the first."),
    )
    total_seconds = models.PositiveIntegerField(
        _("seconds for a whole answer"), default=600, validators=_SECONDS
    )
    retries = models.PositiveSmallIntegerField(
        _("retries"),
        default=2,
        validators=[MaxValueValidator(10)],
        help_text=_("After a passing failure, such as a rate limit or a lost connection."),
    )
    fallback = models.ForeignKey(
        "self",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="stands_in_for",
        verbose_name=_("fallback"),
        help_text=_("It is sent the conversation when this model fails. Its own fallback is next."),
    )

    tool_choice = models.CharField(
        _("tool choice"), max_length=10, choices=ToolChoice, default=ToolChoice.AUTO
    )
    parallel_tool_calls = models.BooleanField(_("several tool calls at once"), default=True)
    prompt_caching = models.CharField(
        _("prompt caching"),
        max_length=10,
        choices=Caching,
        default=Caching.AUTO,
        help_text=_("Claude caches only what a request marks. Most other models need no marks."),
    )

    input_price = _price(_("price per million input tokens"))
    cached_input_price = _price(_("price per million tokens read from the cache"))
    cache_write_price = _price(_("price per million tokens written to the cache"))
    output_price = _price(_("price per million output tokens"))
    context_window = models.PositiveIntegerField(
        _("context window in tokens"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(1_000_000_000)],
    )
    listing = ExactJSONField(default=dict, editable=False)
    """LiteLLM's figures for the five fields above. They count where a field is empty."""

    kept_elsewhere = ("listing",)
    history = history(without=("api_key", "extra_headers", "extra_query", *kept_elsewhere))

    class Meta:
        db_table = "ac_model"
        ordering = ["name"]
        verbose_name = _("model")
        verbose_name_plural = _("models")

    def __str__(self) -> str:
        return self.name

    @transaction.atomic
    def save(self, **options: Any) -> None:
        super().save(**options)
        self.copy_listing()

    def copy_listing(self) -> None:
        # Another address is another seller, whose prices nobody has told us.
        own_address = providers.OPENAI_FORMAT.get(self.provider, ("", ""))[0]
        is_listed = self.api_base.rstrip("/") in ("", own_address)
        listing = providers.listing_of(self.provider, self.bare_model) if is_listed else {}
        if listing != self.listing:
            self.listing = listing
            unchanged = LanguageModel.objects.filter(pk=self.pk, revision=self.revision)
            unchanged.update(listing=listing)
            renew_live_stamp()

    def figure(self, name: str) -> Any:
        """A price or the context window: as typed, or else as listed. None if it is unknown."""
        typed = getattr(self, name)
        return self.listing.get(name) if typed is None else typed

    @property
    def provider(self) -> str:
        """Empty if LiteLLM is to tell it from the model's name."""
        provider, slash, _name = self.model.partition("/")
        return provider if slash else "openai" if self.api_base else ""

    @property
    def bare_model(self) -> str:
        return self.model.split("/", 1)[-1]

    def destination(self) -> object:
        # With no address the provider decides, and with no provider the model's name does.
        return self.api_base.rstrip("/"), self.provider or self.model

    def clean(self) -> None:
        if problems := dict(self.problems()):
            raise ValidationError(problems)

    def problems(self) -> Iterator[tuple[str, Any]]:
        """What no field can tell by itself, each with the field to mend."""
        provider = self.provider
        if self.model and not provider and not providers.is_known("", self.model):
            yield "model", _("Name the provider first, as in openai/%s.") % self.model
        if providers.OPENAI_FORMAT.get(provider) == ("", "") and not self.api_base:
            yield "api_base", _("Enter the address of your server.")
        if provider not in (*providers.OPENAI_FORMAT, *providers.NATIVE_FORMAT):
            allowed = {"api-version"} if provider == "azure" else set()
            if extras.read_pairs(self.extra_query).keys() - allowed:
                message = _("This provider takes none. Use openai/NAME with its address instead.")
                yield "extra_query", message
        seen, step = {self.pk}, self.fallback
        while step and step.pk not in seen:
            seen.add(step.pk)
            step = step.fallback
        if step:
            yield "fallback", _("These fallbacks would lead in a circle, back to “%s”.") % step


class ModelRedirect(models.Model):
    """While it stands, every request for one model goes to another."""

    model = models.OneToOneField(LanguageModel, models.CASCADE, related_name="redirect")
    target = models.ForeignKey(LanguageModel, models.PROTECT, related_name="redirects_here")
    reason = models.CharField(_("reason"), max_length=300)
    set_by = models.CharField(max_length=150)
    set_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = ()
        verbose_name = _("redirect")

    def __str__(self) -> str:
        return f"{self.model} → {self.target}"
