"""Models that run in this process, with transformers. Only loading one imports torch."""

from tacwright.models.local.models import LocalModel, LocalScorer, load_model, load_scorer

__all__ = ["LocalModel", "LocalScorer", "load_model", "load_scorer"]
