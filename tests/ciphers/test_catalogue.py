"""The whole catalogue, on the host under sanitizers and on each simulated architecture."""

import hashlib
import random
import re
from dataclasses import replace

import pytest
from cryptography.hazmat.decrepit.ciphers import modes as old_modes
from cryptography.hazmat.primitives.asymmetric import mlkem, x25519
from cryptography.hazmat.primitives.ciphers import Cipher, aead, algorithms, modes
from outside import program

import joulebyte
from joulebyte.ciphers.builtin import catalogue, groups
from joulebyte.ciphers.modes import CATALOGUE
from joulebyte.firmware.build import build_for_host
from joulebyte.firmware.toolchain import Compiler
from joulebyte.models.checks import checks_for
from joulebyte.models.checks.base import LACK_OF_MEMORY, flipped
from joulebyte.models.execution.host_program import HostProgram

ONE_MODE_EACH = [
    name for name, entry in catalogue().items() if entry.mode in (None, "cbc") or "aes-128" in name
]
STRICT = (
    *("-O1", "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"),
    *("-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
)
WHOLE_FILE = re.compile(r"SHA-256 of the whole file: (\w+)")


def on_host(cipher, compiler=None):
    return HostProgram([build_for_host(cipher, compiler or Compiler(for_host=True))])


@pytest.mark.full
@pytest.mark.parametrize("name", ONE_MODE_EACH)
def test_it_is_clean_c99_under_sanitizers(name):
    cipher = catalogue()[name].cipher()
    with on_host(cipher, Compiler(program("gcc"), STRICT, for_host=True)) as host:
        checks = checks_for(cipher, host, host.sizes)
        assert checks.verify().verified
        for size in (0, 1, 63, 300):
            checks.calls(size, size // 2 * checks.takes_ad, seed=size)


@pytest.mark.full
@pytest.mark.parametrize(
    "target",
    [
        "stm32f411",
        "rp2040",
        "rp2350",
        "nrf5340",
        "nrf54l15",
        "stm32u575",
        "esp32c3",
        "esp32c6",
        "esp8266",
        "atmega128",
        "atmega328p",
        "msp430f1611",
    ],
)
def test_all_verify_on_each_architecture(target):
    result, is_avr = joulebyte.measure(ONE_MODE_EACH, target=target, bytes=33), "atmega" in target
    too_large = {"ml-kem-768"} if is_avr else set()  # its keys alone take 3,584 bytes
    assert {failure.label for failure in result.failures} == too_large
    assert all(failure.code in LACK_OF_MEMORY for failure in result.failures)
    assert {row.label for row in result.rows if row.verified} == set(ONE_MODE_EACH) - too_large
    if is_avr:  # tables stay in flash, so only round keys are static
        static = {row.label: row.ram_bytes // (1 + ("xts" in row.label)) for row in result.rows}
        assert all(static[n] <= catalogue()[n].round_key_bytes + 64 for n in static), static


def test_the_finalists_verify_on_a_native_core():
    rows = joulebyte.measure("nist-finalists", target="uno", bytes=1, operations="encrypt").rows
    assert [row.verified for row in rows] == [True] * 10


@pytest.mark.full
@pytest.mark.parametrize(
    "name", [name for name, entry in catalogue().items() if "KAT" in entry.vectors]
)
def test_the_whole_official_file(shared, name):
    cipher = catalogue()[name].cipher()
    digests = WHOLE_FILE.findall(cipher.vector_files[0].read_text())
    files = shared.glob("vectors/*/*.txt")
    whole = {hashlib.sha256(path.read_bytes()).hexdigest(): path for path in files}
    cipher = replace(cipher, vector_files=tuple(whole[digest] for digest in digests))
    with on_host(cipher) as host:
        evidence = checks_for(cipher, host, host.sizes).verify().evidence
    assert re.match(r"(1089|1025) known answers", evidence)


def by_openssl(name, call):
    key, nonce, data, ad = call.key, call.nonce, call.data, call.associated_data
    whole = {"gcm": aead.AESGCM, "ccm": lambda k: aead.AESCCM(k, 8), "1305": aead.ChaCha20Poly1305}
    for ending, kind in whole.items():
        if name.endswith(ending):
            return kind(key).encrypt(nonce, data, ad)
    if name == "x25519":
        secret = x25519.X25519PrivateKey.from_private_bytes(key)
        return secret.exchange(x25519.X25519PublicKey.from_public_bytes(data))
    mode = getattr(old_modes if name[-2:] == "fb" else modes, name[-3:].upper())
    return (
        Cipher(algorithms.AES(key), mode(*[nonce] * (mode is not modes.ECB)))
        .encryptor()
        .update(data)
    )


@pytest.mark.parametrize(
    "name",
    [
        *(f"aes-128-{mode}" for mode in ("ecb", "cbc", "cfb", "ofb", "ctr", "gcm", "ccm", "xts")),
        *("aes-192-cbc", "aes-256-ctr", "aes-256-xts", "chacha20-poly1305", "x25519"),
    ],
)
def test_random_inputs_against_openssl(name):
    cipher, draw = catalogue()[name].cipher(), random.Random(0)
    with on_host(cipher) as host:
        checks = checks_for(cipher, host, host.sizes)
        for seed in range(30):
            call = next(iter(checks.calls(draw.randrange(600), draw.randrange(300), seed).values()))
            assert host.run(call).output == by_openssl(name, call)


@pytest.mark.parametrize("size", [1, 16, 17, 31, 32, 33, 47])
def test_xts_steals_ciphertext_and_fills_up_less_than_a_block(size):
    cipher = catalogue()["aes-128-xts"].cipher()
    with on_host(cipher) as host:
        call = checks_for(cipher, host, host.sizes).calls(size, 0, seed=size)["encrypt"]
        assert len(call.data) == max(size, 16)
        assert host.run(call).output == by_openssl("aes-128-xts", call)


def seeded_bytes(nonce, count):
    """Return what randombytes gives in glue/seeded.h."""
    state, drawn = 1, bytearray()
    for byte in nonce:
        state = state * 257 + byte
    for _ in range(count):
        state = (state * 1664525 + 1013904223) % 2**32
        drawn.append((state ^ state << 11) >> 24 & 255)
    return bytes(drawn)


def test_ml_kem_makes_the_keys_and_secrets_of_openssl():
    cipher = catalogue()["ml-kem-768"].cipher()
    with on_host(cipher) as host:
        checks = checks_for(cipher, host, host.sizes)
        for seed in range(30):
            keygen, sending, receiving = checks.calls(0, 0, seed).values()
            theirs = mlkem.MLKEM768PrivateKey.from_seed_bytes(seeded_bytes(keygen.nonce, 64))
            assert sending.key == theirs.public_key().public_bytes_raw()
            assert host.run(sending).output[-32:] == theirs.decapsulate(receiving.data)
            secret, ciphertext = theirs.public_key().encapsulate()
            assert host.run(replace(receiving, data=ciphertext)).output == secret
            forged = flipped(ciphertext, 36 * seed)
            assert host.run(replace(receiving, data=forged)).output == theirs.decapsulate(forged)


def test_names_start_with_their_family_and_groups_stand_for_many():
    assert all(
        name.startswith(entry.folder.name.partition("-")[0]) for name, entry in catalogue().items()
    )
    assert {entry.folder for entry in catalogue().values()} == {
        path.parent for path in CATALOGUE.glob("*/vectors.txt")
    }
    assert (len(groups()["nist-finalists"]), len(groups()["felics-cbc"])) == (10, 13)


def test_a_block_cipher_has_key_set_up_apart_and_may_keep_round_keys_in_flash():
    def rows(name):
        return {r.operation: r for r in joulebyte.measure(name, target="uno", bytes=16).rows}

    in_ram, in_flash = rows("speck-64-96-ctr"), rows("speck-64-96-ctr-flash")
    assert (in_ram["keysetup"].bytes, in_ram["keysetup"].energy_per_byte_j) == (0, None)
    assert list(in_flash) == ["encrypt", "decrypt"]
    assert (in_ram["encrypt"].ram_bytes, in_flash["encrypt"].ram_bytes) == (104, 0)
    assert in_flash["encrypt"].verified
