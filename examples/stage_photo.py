"""Stage a photo with the shipped model: python examples/stage_photo.py PHOTO"""

import sys

from ftarm.graphs import assess, load

assessment = assess(load(), sys.argv[1])
print(assessment.label, assessment.needs_review, assessment.review_reasons, assessment.rationale)
