"""Models that are ready to use because their provider's key is in the environment."""

import os

from agents.models import LanguageModel

USUAL_PROVIDERS = {
    "OPENAI_API_KEY": "openai/gpt-5.5",
    "ANTHROPIC_API_KEY": "anthropic/claude-sonnet-5",
    "GEMINI_API_KEY": "gemini/gemini-flash-latest",
    "DEEPSEEK_API_KEY": "deepseek/deepseek-flash",
    "DASHSCOPE_API_KEY": "dashscope/qwen-plus-latest",
    "MISTRAL_API_KEY": "mistral/mistral-large-latest",
    "GROQ_API_KEY": "groq/openai/gpt-oss-120b",
    "XAI_API_KEY": "xai/grok-latest",
    "OPENROUTER_API_KEY": "openrouter/openai/gpt-5.5",
}


def offer_models_from_environment() -> list[LanguageModel]:
    """Add a model for each key, once: one that an integrator deleted does not come back."""
    added = []
    for variable, model in USUAL_PROVIDERS.items():
        name = model.partition("/")[0]
        past = LanguageModel.history
        if os.environ.get(variable) and not (
            past.filter(name=name).exists() or past.filter(api_key_env=variable).exists()
        ):
            # A key meant for a gateway goes to that gateway, as it would with the provider's SDK.
            gateway = os.environ.get(variable.replace("API_KEY", "BASE_URL"), "")
            added.append(
                LanguageModel.objects.create(
                    name=name, model=model, api_base=gateway, api_key_env=variable
                )
            )
    return added
