"""The words that any request to a coding agent has, and that so say nothing about its subject.

Every prompt's hook imports this, so it compiles no pattern.
"""

WORDS = """
a about above actually after again ah ahead all already also always am an and another any anything are around as at
back be because been before being best better bit both but by can cannot carry continue cool could currently did
do does doesn don done down each else even every few fine first for from get give go going good got great had has
have hello help here hey hi hmm how i if in instead into is isn it its just keep know last let like ll look lot make
may maybe me mean might more most much must my need never new next nice no not now of off oh ok okay on one only or
other our out over perfect please probably proceed put quick re really right said same say see seem should since so
some something sound still such sure take tell than thank that the their them then there these they thing think this
those though through to today too try two up us use using ve very via want was way we well were what when where
whether which while who why will with without would yeah yep yes yet you your
add address branch bug change check code commit create error feedback file finish fix implement issue left pick pr
problem push resume review run show start test update work write
"""
# Of Spanish, Portuguese, German, French and Italian. In a young project, rarity cannot tell them apart yet.
WORDS += """
al como cuando de del el ella en entre es esta este esto la las lo los más muy para pero por que qué se sin sobre su
sus un una y ya ao com da das do dos em mais não uma aber auch auf aus bei bitte dass dem den der des die ein eine
einem einen einer für ich im ist kann mit nach nicht noch nur oder sich sie sind soll und vom von wenn werden wie wir
wird zu zum zur au aux avec ce ces cette dans du elle est et il je le les mais ne nous ou par pas pour qui sont sur
une vous che della di gli non per sono
"""
_KNOWN = frozenset(WORDS.split())
_SHORTEST_REQUEST = 3  # in words
_READ_CHARACTERS = 300


def is_worth_a_search(prompt: str, is_first: bool) -> bool:
    """A cheap look, which "yes, commit it" fails. A first request such as "review this PR" still has its branch."""
    letters = "".join(letter if letter.isalpha() else " " for letter in prompt[:_READ_CHARACTERS].lower())
    words = [word for word in letters.split() if len(word) > 1]
    if len(prompt) > _READ_CHARACTERS or (is_first and len(words) >= _SHORTEST_REQUEST):
        return True
    return any(word not in _KNOWN and word.removesuffix("s") not in _KNOWN for word in words)
