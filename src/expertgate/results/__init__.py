"""What the library gives back, and how a notebook shows it. Shares and probabilities run from 0 to 1."""

from expertgate.results.answers import Answer, Drift, Found, Likely, Output, Played, Prediction, Skipped
from expertgate.results.changes import Change, Corrected, Correction, NewLabel
from expertgate.results.scores import Bin, Confusion, Details, Evaluation, Mistake, Scores, Setting, Strangers, psnr
from expertgate.results.summary import LeftOut, Summary
from expertgate.results.tasks import Checked, Damage, Forgotten, Learned, Overlap, Suspect, TaskInfo
