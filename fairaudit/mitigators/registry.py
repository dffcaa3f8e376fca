"""The code of each mitigator, under its name in `decision.tables.TABLE_10_2`.

The table is kept apart because `measure` and `advise` read it, and must not import numpy.
"""

from collections.abc import Callable

from fairaudit.mitigators import fair_score_transformer
from fairaudit.mitigators.inprocess import (
    adversarial_reweighting,
    causal_regularizer,
    dro,
    drop_features,
    fair_mixup,
    guarded_fit,
    meta_fair,
    prejudice_remover,
    reductions,
)
from fairaudit.mitigators.post import (
    calibrated_equalized_odds,
    equalized_odds,
    guarded_threshold,
    individual_group,
    reject_option,
)
from fairaudit.mitigators.pre import (
    data_augmentation,
    disparate_impact_remover,
    massaging,
    optimized_preprocessing,
    reweighing,
)
from fairaudit.mitigators.training import FitAtStrength, Training
from fairaudit.spec.model import Fairness

MITIGATORS: dict[str, Callable[[Training, Fairness], FitAtStrength]] = {
    "fair_score_transformer_pre": fair_score_transformer.prepare_pre,
    "fair_score_transformer_post": fair_score_transformer.prepare_post,
    "data_augmentation": data_augmentation.prepare,
    "reweighing": reweighing.prepare,
    "massaging": massaging.prepare,
    "disparate_impact_remover": disparate_impact_remover.prepare,
    "optimized_preprocessing": optimized_preprocessing.prepare,
    "prejudice_remover": prejudice_remover.prepare,
    "reductions": reductions.prepare,
    "meta_fair": meta_fair.prepare,
    "fair_mixup": fair_mixup.prepare,
    "causal_regularizer": causal_regularizer.prepare,
    "dro": dro.prepare,
    "adversarial_reweighting": adversarial_reweighting.prepare,
    "equalized_odds": equalized_odds.prepare,
    "calibrated_equalized_odds": calibrated_equalized_odds.prepare,
    "reject_option": reject_option.prepare,
    "individual_group": individual_group.prepare,
    "guarded_threshold": guarded_threshold.prepare,
    "drop_features": drop_features.prepare,
    "guarded_fit": guarded_fit.prepare,
}
