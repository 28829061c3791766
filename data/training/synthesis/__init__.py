"""Makes training examples: dry footage, things that are not rain, rain, and a camera's faults."""

import cv2

# Examples are made in forked processes, which would hang on a thread pool from before the fork.
cv2.setNumThreads(1)
