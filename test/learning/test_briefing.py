import pytest

from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.briefing import briefing, origin


@pytest.mark.parametrize(
    ("seconds", "said"), [(12.0, "learned from 12 s of data"), (0.0, "not fitted to this robot")]
)
def test_only_a_fitted_model_is_said_to_be_learned_from_data(arm, seconds, said):
    model = InverseModel(1, Twin.of_source(arm), training={"seconds": seconds})
    assert origin(model) == said
    assert any("learned from" in sentence for sentence in briefing(arm, model)) == (seconds > 0)
