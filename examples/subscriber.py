"""Print the plant cover of the next masks: python subscriber.py [ENDPOINT [COUNT]]"""

import sys

import fieldseg

endpoint = sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:5555"
count = int(sys.argv[2]) if len(sys.argv) > 2 else 10

with fieldseg.Subscriber(endpoint) as masks:
    for _ in range(count):
        mask = masks.receive(timeout=10)
        if mask.valid:
            plants = mask.array.sum()
            print(f"frame {mask.frame_id}: {plants} plant pixels, {mask.age * 1000:.1f} ms old")
        else:
            print(f"cannot see: {mask.fault}")
