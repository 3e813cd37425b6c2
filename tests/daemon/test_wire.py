import socket
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldseg import Subscriber
from fieldseg.daemon.publish import Publisher, notice
from fieldseg.errors import InputError
from fieldseg.wire import BlindError, Fault, Mask, decode, encode
from tests.support import eventually, free_endpoint, mutated


def mask_of(array, frame_id=7):
    height, width = array.shape
    now = time.monotonic_ns(), time.time_ns()
    return Mask(frame_id, *now, width, height, np.packbits(array, 1).tobytes(), int(array.sum()))


def speckles(height=3, width=11, seed=0):
    return np.random.default_rng(seed).random((height, width)) < 0.3


@given(st.integers(1, 20), st.integers(1, 70))
def test_a_mask_survives_the_wire(height, width):
    array = speckles(height, width)
    sent = replace(mask_of(array), simulated=True, model_hash="0123456789abcdef", run_id=2**64 - 1)
    mask = decode(encode(sent))
    assert np.array_equal(mask.array, array)
    assert mask.plant_cover == array.mean()
    assert (mask.frame_id, mask.run_id, mask.model_hash) == (7, sent.run_id, sent.model_hash)
    assert (mask.valid, mask.simulated, mask.replayed) == (True, True, False)


def test_the_bytes_are_as_documented():
    message = encode(Mask(5, 6, 7, 9, 1, b"\x80\x80", 2, processing_us=3, run_id=4, replayed=True))
    assert message.hex(" ", -8).split() == [
        "4653454701004800", "0300000003000000", "0400000000000000", "0500000000000000",
        "0600000000000000", "0700000000000000", "0900000001000000", "0200000000000000",
        "0000000000000000", "8080",
    ]  # fmt: skip


def test_blindness_cannot_be_read_as_bare_soil():
    message = encode(replace(mask_of(speckles()), fault=Fault.BLACK))
    mask = decode(message)
    assert (len(message), mask.valid, mask.width) == (72, False, 0)
    for attribute in ("array", "bits", "plant_cover"):
        with pytest.raises(BlindError, match="black"):
            getattr(mask, attribute)


def test_another_hosts_mask_is_aged_by_unix_time():
    sent = replace(
        mask_of(speckles()), captured_ns=1, captured_unix_ns=time.time_ns() - 100 * 10**9
    )
    assert 100 <= decode(encode(sent)).age < 160


def test_a_damaged_message_is_refused_or_whole():
    whole, refused = encode(mask_of(speckles())), 0
    for message in [whole[:n] for n in range(len(whole))] + [
        mutated(whole, s) for s in range(5000)
    ]:
        try:
            mask = decode(message)
        except InputError:
            refused += 1
        else:
            assert not mask.valid or mask.array.shape == (mask.height, mask.width)
    assert refused > len(whole)


@pytest.fixture
def linked():
    endpoint = free_endpoint()
    with Publisher(endpoint) as publisher, Subscriber(endpoint, max_wait=60) as subscriber:
        assert publisher.has_subscribers(wait=30)
        yield publisher, subscriber


def test_a_subscriber_that_paused_gets_the_newest(linked):
    publisher, subscriber = linked
    for frame_id in range(3):
        publisher.publish(mask_of(speckles(), frame_id))
    time.sleep(0.5)
    assert subscriber.receive().frame_id == 2
    with pytest.raises(TimeoutError, match=publisher.endpoint):
        subscriber.receive(timeout=0.05)


def test_a_dead_publishers_last_mask_is_not_given():
    endpoint = free_endpoint()
    with Subscriber(endpoint) as subscriber:
        with Publisher(endpoint) as publisher:
            assert publisher.has_subscribers(wait=30)
            publisher.publish(mask_of(speckles()))
            assert subscriber.socket.poll(30_000)
        time.sleep(0.6)
        with pytest.raises(TimeoutError, match="s old"):
            subscriber.receive(timeout=0.1)


def test_full_size_masks_sent_in_a_burst_arrive_intact():
    endpoint, arrays = free_endpoint(), [speckles(1216, 1936, seed) for seed in range(10)]
    with Publisher(endpoint, lossless=True) as out, Subscriber(endpoint, every_frame=True) as masks:
        assert out.has_subscribers(wait=30)
        for array in arrays:
            out.publish(mask_of(array))
        out.publish(notice(Fault.REPLAY_ENDED, 0))
        assert np.array_equal([mask.array for mask in masks], arrays)


def test_subscribers_are_noticed_coming_and_going(linked):
    publisher, subscriber = linked
    subscriber.close()
    assert eventually(lambda: not publisher.has_subscribers())


@pytest.mark.parametrize("transport", ["tcp", "ipc"])
def test_a_second_publisher_cannot_take_over(transport, tmp_path):
    endpoint = free_endpoint() if transport == "tcp" else f"ipc://{tmp_path}/masks"
    with Publisher(endpoint) as first:
        with pytest.raises(InputError, match="already in use"):
            Publisher(endpoint)
        with Subscriber(endpoint):
            assert first.has_subscribers(wait=30)


def test_an_ipv6_endpoint_is_reached():
    try:
        with socket.create_server(("::1", 0), family=socket.AF_INET6) as probe:
            endpoint = f"tcp://[::1]:{probe.getsockname()[1]}"
    except OSError:
        pytest.skip("this machine has no IPv6")
    with Publisher(endpoint) as publisher, Subscriber(endpoint):
        assert publisher.has_subscribers(wait=30)


def test_a_dead_publishers_socket_is_reused_and_a_file_is_not(tmp_path):
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(tmp_path / "stale"))
    Publisher(f"ipc://{tmp_path}/stale").close()
    (tmp_path / "notes").write_text("keep me")
    with pytest.raises(InputError, match="a file is in the way"):
        Publisher(f"ipc://{tmp_path}/notes")
    assert (tmp_path / "notes").read_text() == "keep me"


@pytest.mark.parametrize("endpoint", ["127.0.0.1:5555", "tcp://127.0.0.1", "tcp://127.0.0.1:99999"])
def test_a_mistyped_endpoint_is_named(endpoint):
    for end in (Publisher, Subscriber):
        with pytest.raises(InputError, match=endpoint):
            end(endpoint)
