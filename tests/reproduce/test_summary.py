from refnet.reproduce.summary import summary


def test_a_part_that_is_all_our_own_fills_its_card_but_not_the_tally():
    claim = {"statement": "Our guess is right.", "verdict": "held"}
    _, tally, cards = summary({"widths": {"claims": [claim]}}, {"widths": "Widths"})
    assert [claim.statement for claim in cards.cards[0].claims] == ["Our guess is right."]
    assert "claims of the papers" not in tally.text
