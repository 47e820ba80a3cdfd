import pytest
import torch
from torch.nn.functional import cosine_similarity, kl_div, linear

from expertgate import drawings
from expertgate.encoders.encoder import open_encoder
from expertgate.encoders.weights import RESNET, SMALL
from expertgate.inputs import read_examples
from expertgate.kinds.classify.body import Adapter, WholeNetwork
from expertgate.kinds.classify.classifier import KEEPING, Classifier, Teacher, calibrate, linear_head
from expertgate.kinds.classify.tuned import wins
from expertgate.training.encoding import encode_examples
from expertgate.training.lesson import Context


@pytest.mark.parametrize(("name", "body_type"), [(f"{RESNET}@48", WholeNetwork), (f"{SMALL}@56", Adapter)])
def test_lwf_keeps_the_sources_answers_better_than_fine_tuning(name, body_type):
    """With ImageNet's head for the network that has one, and by distilling features for the one that has none."""
    encoder = open_encoder(name, torch.device("cpu"))
    examples = read_examples(drawings.draw("shapes", 8), labelled=True, split="train")
    lesson = encode_examples(examples, Context(encoder, needs=frozenset([body_type.reads])))
    inputs, rows = getattr(lesson, body_type.reads), torch.arange(24)
    before, head = body_type(encoder).outputs(inputs, rows), encoder.imagenet_head()

    teacher = Teacher(body_type(encoder), [linear_head(*head)] if head else [], KEEPING if head else 1)

    def drift(lwf):
        random = torch.Generator().manual_seed(0)
        classifier = Classifier.warm_up(body_type(encoder), inputs, lesson.labels, rows, 3, random)
        classifier.fit(inputs, lesson.labels, rows, [teacher] if lwf else [], steps=12, random=random)
        assert classifier.logits(inputs).argmax(1).eq(lesson.labels).float().mean() >= 0.9
        after = classifier.body.outputs(inputs, rows)
        if not head:
            return 1 - cosine_similarity(before, after).mean()
        return kl_div(*(linear(one, *head).log_softmax(1) for one in (after, before)), reduction="sum", log_target=True)

    assert drift(lwf=True) < drift(lwf=False) * (0.5 if head else 1)


def test_a_teacher_does_not_pull_at_a_body_that_has_not_changed():
    encoder, random = open_encoder(f"{RESNET}@32", torch.device("cpu")), torch.Generator().manual_seed(0)
    body, teacher = WholeNetwork(encoder), Teacher(WholeNetwork(encoder), [linear_head(*encoder.imagenet_head())])
    varied = body.varied(torch.randint(256, (4, 3, 32, 32), generator=random), random)
    (outputs := body.in_training(varied)).retain_grad()
    teacher.loss(varied, outputs, torch.arange(4)).backward()
    assert outputs.grad.abs().max() < 1e-5 and teacher.heads[0].weight.grad is None


@pytest.mark.parametrize(
    ("mended", "shots", "kept"), [(12, 1, True), (2, 1, False), (12, 12, False), (0, 1, False), (36, 6, True)]
)
def test_tuning_wins_only_by_a_lead_that_many_objects_share(mended, shots, kept):
    labels, groups = torch.zeros(72, dtype=torch.long), torch.arange(72) // shots
    tuned = torch.tensor([3.0, 0]).repeat(72, 1)
    tuned[-6:] *= -1
    before = tuned.clone()
    before[:mended] *= -1
    assert wins(calibrate(tuned, labels), calibrate(before, labels), groups) == kept
