import pytest
import torch
from torch.nn.functional import cosine_similarity

from expertgate import drawings
from expertgate.encoders.encoder import open_encoder
from expertgate.encoders.weights import RESNET, SMALL
from expertgate.inputs import read_examples
from expertgate.kinds.classify.body import Adapter, WholeNetwork
from expertgate.kinds.classify.classifier import Classifier, Teacher, linear_head
from expertgate.training.encoding import encode_examples
from expertgate.training.lesson import Context


@pytest.mark.parametrize(("name", "body_type"), [(f"{RESNET}@64", WholeNetwork), (f"{SMALL}@84", Adapter)])
def test_lwf_keeps_the_sources_answers_better_than_fine_tuning(name, body_type):
    """With ImageNet's head for the network that has one, and by distilling features for the one that has none."""
    encoder = open_encoder(name, torch.device("cpu"))
    examples = read_examples(drawings.draw("shapes", 8), labelled=True, split="train")
    lesson = encode_examples(examples, Context(encoder, needs=frozenset([body_type.reads])))
    inputs, rows = getattr(lesson, body_type.reads), torch.arange(24)
    before, head = body_type(encoder).outputs(inputs, rows), encoder.imagenet_head()

    def drift(lwf):
        random = torch.Generator().manual_seed(0)
        old_head = linear_head(*head) if head else None
        teacher = Teacher(old_head, old_head(before).detach() if head else before)
        classifier = Classifier.warm_up(body_type(encoder), inputs, lesson.labels, rows, 3, random)
        classifier.fit(inputs, lesson.labels, rows, [teacher] if lwf else [], steps=20, random=random)
        assert classifier.logits(inputs).argmax(1).eq(lesson.labels).float().mean() >= 0.9
        after = classifier.body.outputs(inputs, rows)
        return teacher.loss(after, rows) if head else 1 - cosine_similarity(before, after).mean()

    assert drift(lwf=True) < drift(lwf=False)
