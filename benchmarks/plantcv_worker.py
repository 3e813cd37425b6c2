"""PlantCV's naive Bayes and median, in PlantCV's own environment, a frame per line of input."""

import sys
import time

import numpy as np
from plantcv import plantcv
from plantcv.learn import naive_bayes

images, masks, model = sys.argv[1:]
sys.stdout, answers = sys.stderr, sys.stdout
naive_bayes(images, masks, model)
for line in sys.stdin:
    frame = np.load(line.strip())
    started = time.perf_counter()
    plantcv.median_blur(plantcv.naive_bayes_classifier(frame, model)["plant"], 9)
    print(time.perf_counter() - started, file=answers, flush=True)
