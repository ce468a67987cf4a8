import random

import pytest

from agent.knowledge.values.lookup import ValueIndex
from agent.knowledge.values.sampling import Sample

COLUMNS = {
    "status": ["ON_HOLD", "InProgress", "open", "new", "ALL"],
    "artist": [
        "Led Zeppelin",
        "Motörhead",
        "The Who",
        "Total",
        "Money",
        "Led Zeppelin I",
        "It",
        "Orders",
        "周杰伦",
        *map("Band {}".format, range(30)),
    ],
    "country": ["USA", "Germany", "IN", "United Kingdom", "Indonesia"],
    "surname": ["Marvin", "Wright", "Johnson", "Carbone"],
    "city": ["São Paulo ", "New York", "York", "Łódź", "서울", "東京"],
    "category": ["Laptop", "retail (hardware)", "C++", "C#"],
}
INDEX = ValueIndex({"t": {name: Sample(tuple(values), True) for name, values in COLUMNS.items()}})


def mentioned(question):
    return [match.value for match in INDEX.lookup.mentioned(question, lambda *_: True, {"order"})]


@pytest.mark.parametrize(
    ("question", "values"),
    [
        ("orders that are on hold", ["ON_HOLD"]),
        ("what is in progress?", ["InProgress"]),
        ("albums by led zepelin", ["Led Zeppelin"]),
        ("albums by Zeppelin", ["Led Zeppelin", "Led Zeppelin I"]),
        ("how much money is open", ["open"]),
        ("who sang Money", ["Money"]),
        ("albums by The Who", ["The Who"]),
        ("motorhead's sales", ["Motörhead"]),
        ("sales in the US", ["USA"]),
        ("sales in the U.S.", ["USA"]),
        ("sales in the united states and the uk", ["USA", "United Kingdom"]),
        ("sales in India", ["IN"]),
        ("Umsatz in Deutschland", ["Germany"]),
        ("sales in sao paulo and lodz", ["São Paulo ", "Łódź"]),
        ("sales in new york", ["New York"]),
        ("sales in NY", ["New York"]),
        ("how many laptops", ["Laptop"]),
        ("retail merchants", ["retail (hardware)"]),
        ("books on C++", ["C++"]),
        ("周杰伦在美国的销量", ["周杰伦", "USA"]),
        ("서울에서 매출", ["서울"]),
        ("東京の売上", ["東京"]),
        ('songs by "Total"', ["Total"]),
        ("sales in germny", ["Germany"]),
        ("orders by Jonson", ["Johnson"]),
        ("margin by weight of carbon", []),
        ("what is our Margin", []),
        ("list each ID", []),
        ("show us all the orders in total, and who made it", []),
    ],
)
def test_a_question_finds_the_stored_spelling(question, values):
    assert mentioned(question) == values


def test_any_text_may_be_looked_up():
    chance = random.Random(4)
    pieces = [
        "led",
        "US",
        " ",
        " ",
        '"',
        "'",
        "é",
        "\u0301",
        "ß",
        "İ",
        "周",
        "ｶﾞ",
        "\0",
        "_",
        "7",
        "½",
        "ﷺ",
        "ͅ",
    ]
    stored = {value for values in COLUMNS.values() for value in values}
    for _ in range(300):
        text = "".join(chance.choices(pieces, k=chance.randrange(12)))
        found = [*mentioned(text), *(match.value for match in INDEX.lookup.resembling(text, lambda *_: True))]
        assert stored.issuperset(found)


async def test_the_prompt_has_values_as_sql_literals(shop):
    context = await shop.gather("orders of o'neil & sons and acme")
    assert context.values == "customers.company: 'O''Neil & Sons', 'Acme '"
    assert "status text in ('ON_HOLD','SHIPPED')" in context.schema


async def test_a_look_up_finds_part_of_a_value_and_says_what_is_exact(shop):
    found = await shop.knowledge.find_values("zepp", shop.access())
    assert [(match.value, match.exact) for match in found] == [("Led Zeppelin", False)]
    assert (await shop.knowledge.find_values("on hold", shop.access()))[0].exact
