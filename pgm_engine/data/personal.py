"""Columns that name or number people, whose cells must not end up in a model."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from pgm_engine.data.matching import name_words

LIKE_NAMES = "labels that look like names"


def _words(text: str) -> frozenset[str]:
    return frozenset(name_words(text))


_NAME_WORDS = _words(
    "name names surname forename firstname lastname fullname vorname nachname familienname "
    "kundenname nom prénom prenom nombre apellido apellidos nome cognome sobrenome naam voornaam "
    "achternaam imię nazwisko namn navn имя фамилия фио 姓名 氏名 성명"
)
_NAME_PARTS = _words("first last middle full given family maiden on card de del du do completo")
_PEOPLE = _words(
    "customer cust client cardholder holder policyholder user owner payer payee sender recipient "
    "beneficiary insured claimant applicant patient driver employee contact person account kunde "
    "inhaber empfänger mitarbeiter titulaire cliente titular paciente klant klient клиент"
)
_GIVEN_NAMES = _words(
    "aaron adam adrian ahmed aisha alan albert alberto alejandro alessandro alex alexander ali "
    "alice amanda amit amy ana andrea andreas andrew andrzej angela ann anna anne anthony antonio "
    "ashley barbara ben benjamin betty bob brian bruno carlos carmen carol catherine charles "
    "chiara chris christian christine christopher claire claudia daniel david deborah diana diego "
    "dmitry donald donna edward elena elizabeth emily emma eric eva fatima fernando francesco "
    "francisco françois frank gary george giovanni giulia giuseppe hannah hans hassan helen henry "
    "hiroshi ibrahim isabel ivan jack jacob james jan jane jason javier jean jeffrey jennifer "
    "jessica joão john jonathan jorge jose josé joseph joshua juan julia julie jürgen karen karl "
    "katarzyna kenneth kevin kimberly klaus lars laura linda lisa luca lucas luis lukas manuel "
    "marco margaret maria maría marie mark marta martin mary matthew mehmet melissa michael "
    "michel michelle miguel mike mohamed mohammed monika muhammad nancy natalia nicholas nicolas "
    "nicole olga oliver olivia omar pablo paolo patricia patrick paul pedro peter petra philippe "
    "pierre piotr priya rachel rahul raj rebecca richard robert roberto ronald rosa ryan sabine "
    "samuel sandra sara sarah scott sergei sharon simon sofia sophie stefan stephanie stephen "
    "steven susan thomas timothy tom ursula wei william wolfgang александр алексей андрей анна "
    "дмитрий елена иван мария наталья ольга сергей"
)
_PRIVATE_NUMBER = re.compile(
    r"\b(ssn|iban|pan|passport|(tele)?phone|mobile|e ?mail|street|address|ip|dob|birth ?date|"
    r"date of birth|(cc|card|account|acct) ?(num|number|no|nr))( (number|no|address))?$"
)
_FULL_NAME = re.compile(r"[^\W\d_a-z][^\W\d_]+([-', .]+[^\W\d_a-z][^\W\d_]*\.?){1,3}")
_MEASURE = re.compile(r"-?\d{1,6}(\.\d+)?")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_PRINTED_CARD = re.compile(r"[2-6]\d{3}([ -][\dxX*]{4}){3}|\d{0,6}[xX*]{4,12} ?\d{4}")
_FEW_NAMES = 50
_IBAN = re.compile(r"[A-Z]{2}\d\d( ?[A-Z\d]){11,30}")


def personal_kind(name: str, labels: Sequence[str], distinct: float) -> str | None:
    """What a column holds, if that is personal, by its name and some of its `distinct` labels."""
    words = name_words(name)
    if _most(map(_is_card_number, labels)) and (distinct > 2 or {"card", "cc"} & set(words)):
        return "card numbers"
    if _most(_EMAIL.fullmatch(label) or _IBAN.fullmatch(label) for label in labels):
        return "personal data"
    # Such a heading may also stand over a measure, as in years at an address.
    if distinct > 12 and has_private_name(name) and not _most(map(_MEASURE.fullmatch, labels)):
        return "personal data"
    is_of_people = set() < set(words) <= _NAME_WORDS | _NAME_PARTS | _PEOPLE
    is_said = not _NAME_WORDS.isdisjoint(words) or words in (["first"], ["last"])
    if is_of_people and is_said and (distinct > 4 or len(words) > 1):
        return "names" if _most(label[:1].isalpha() for label in labels) else None
    is_named = is_of_people and not _PEOPLE.isdisjoint(words) and (distinct > 4 or is_said)
    if not (is_named or distinct > 4) or not look_like_names(labels):
        return None
    if is_named:
        return "names"
    # Only the place of a given name counts, or San Jose would be a person.
    firsts = (name_words(label.rpartition(",")[2])[:1] for label in labels)
    given = sum(not _GIVEN_NAMES.isdisjoint(first) for first in firsts)
    return LIKE_NAMES if distinct > _FEW_NAMES or 4 * given >= len(labels) else None


def has_private_name(name: str) -> bool:
    return bool(_PRIVATE_NUMBER.search(" ".join(name_words(name))))


def look_like_names(labels: Sequence[str]) -> bool:
    """Whether they are two or more capitalised words, as firms and towns may be too."""
    return _most(map(_FULL_NAME.fullmatch, labels))


def _most(tests: Iterable[object]) -> bool:
    results = list(map(bool, tests))
    return sum(results) > 0.8 * len(results)


def _is_card_number(label: str) -> bool:
    """By Luhn's check digit, or by being grouped or masked as card numbers are."""
    if _PRINTED_CARD.fullmatch(label):
        return True
    digits = label.replace(" ", "").replace("-", "")
    if not (13 <= len(digits) <= 19 and digits.isdecimal()):
        return False
    doubled = (int(digit) * (1 + at % 2) for at, digit in enumerate(reversed(digits)))
    return sum(number // 10 + number % 10 for number in doubled) % 10 == 0
