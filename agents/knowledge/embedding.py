"""Texts as vectors, from the model that a base has chosen. It imports numpy: load it late."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from django.conf import settings
from django.utils.translation import gettext as _

from agents.llm.endpoint import ModelEndpoint
from agents.llm.litellm_transport import load_litellm
from agents.models import KnowledgeBase

_loading = threading.Lock()


class EmbeddingFailed(Exception):
    """Its message is for people, and holds no secret."""


def embed(base: KnowledgeBase, texts: Sequence[str], *, timeout_seconds: int) -> np.ndarray:
    """One row of length 1 for each text."""
    endpoint = ModelEndpoint.of(base.embedding_model) if base.embedding_model else None
    try:
        if endpoint:
            rows = _from_provider(endpoint, texts, timeout_seconds)
        else:
            with _loading:
                model = _local_model(base.embedder)
            rows = list(model.embed(texts))
        vectors = np.array(rows, dtype="<f4")
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise ValueError(_("it did not give one vector for each text"))
    except Exception as error:
        why = endpoint.without_secrets(str(error)) if endpoint else str(error)
        parts = {"name": base.embedding_model or base.embedder, "why": why.partition("\n")[0][:300]}
        raise EmbeddingFailed(_("The embedding model “%(name)s” failed: %(why)s") % parts) from None
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def _from_provider(endpoint: ModelEndpoint, texts: Sequence[str], timeout_seconds: int) -> Any:
    if endpoint.missing_variable:
        raise ValueError(_("%s is not set") % endpoint.missing_variable)
    provider = "openai" if endpoint.speaks_openai_format else endpoint.provider
    answer = load_litellm().embedding(
        model="/".join(filter(None, [provider, endpoint.model])),
        input=list(texts),
        api_base=endpoint.api_base or None,
        # Given no key, LiteLLM would send the environment's to whatever address is set.
        api_key=endpoint.api_key or ("none" if endpoint.api_base else None),
        api_version=endpoint.query.get("api-version"),
        extra_headers=endpoint.headers or None,
        timeout=timeout_seconds,
        max_retries=0,
    )
    return [item["embedding"] for item in sorted(answer.data, key=lambda item: item["index"])]


@cache
def _local_model(name: str) -> Any:
    from fastembed import TextEmbedding

    return TextEmbedding(name, cache_dir=str(settings.HOME / "models"))
