import random

import pytest

from leadline.agent.common.text.sentences import split_sentences


@pytest.mark.parametrize(
    "marked",
    [
        "Dr. J. K. Rowling lives in the U.K. |She writes.",
        "The U.S. Army and Acme Inc. CEO Ann Lee agree. |So do we.",
        "It cost approx. $3.5 million vs. 4, e.g. Model S. |The rest is free.",
        "See Fig. 2 and No. 5 of Jan. 3. |The answer is no. |Turbines failed.",
        "Smith et al. (2020) agree. |E. coli and Bemisia sp. feed. |Keep it at -30°C. |Record it.",
        "It runs on ASP.NET and example.com/a?b=1. |iPhone sales rose. |2020 was bad.",
        'He said "It works. It is fine." |Then he left.',
        'He asked "why?" and left. |She stayed!  |Why? |Nobody knows',
        "In the '90s it grew. |It fell. |The dogs' bone was lost.",
        'A 5" disk is old. |It died. |A 3" disk lives.',
        "It (see above. Really) works. |It is (open. |Next one.",
        "Yahoo! Inc. was sold. |Mamma Mia! (2008) was not. |Wait... it works.",
        "1. First item\n|second line\r\n\n|Third.",
        "It has turbines. |they spin.",
        "It has ten turbines.[1][2] |It is old. [3] |It leaks.[ev_4] |Yes.[5]|No.",
        "**It is old.** |It leaks.",
        "电站每年发电1.5太瓦时。|真的吗？|是的！|好",
        "他说：“好。很好。”|然后走了。|他说“好。”，然后走了。",
        "《你好！李焕英》上映。|真的?|是的。[1]|下一句。",
        "Dr. Li使用Node.js和U.S. GDP数据。|The model works. |T. Xie与J. Grossman提出了它。",
    ],
)
def test_splits_at_each_bar(marked):
    assert split_sentences(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


def test_sentences_are_slices_that_lose_nothing():
    rng = random.Random(0)
    pieces = [*".!?。！\"“”()（）《》\n\r\t '*", "A", "it", "Dr", "1", "中", "[1]", ". ", "The "]
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=rng.randrange(25)))
        position = 0
        for sentence in split_sentences(text):
            start = text.index(sentence, position)
            assert sentence == sentence.strip() != ""
            assert "\n" not in sentence
            assert not text[position:start].strip()
            position = start + len(sentence)
        assert not text[position:].strip()


@pytest.mark.parametrize(
    "marked",
    [
        "Er wurde am 3. Oktober 1987 eröffnet. |Im 19. Jahrhundert war er klein. |Es waren 12. |Der Rest fehlt.",
        "Er kostete 900 Mio. Euro bzw. 1 Mrd. Mark. |Es gibt z. B. Hechte, u. a. Barsche usw. |Die Zahl steigt.",
        "Vom 1. bis 3. Mai feierte er seinen 80. Geburtstag. |Stand: 2. April 2020. |Siehe Nr. 4, d. h. Teil B.",
        "It rose to 12. |April was dry. |The value is x. |Y is larger.",
        "Mme. Roy et M. Éric Blanc sont là. |Élise compte env. 40 espèces. |La Sra. Díaz llegó.",
        "А. С. Пушкин жил в г. Москва в 1830 г. |Озеро стоит 5 млн. руб., т. е. много. |Оно старое.",
        "डॉ. आर. के. शर्मा आए। |यह पुराना है. |झील गहरी है॥ |क्या यह सच है? |हाँ।",
        "댐은 1987. 10. 3. 개통되었다. |호수는 깊다. |길이는 3.5km이다.",
        "ダムは古い．|湖は３．５キロある。|「深い。」と言った。|『本』は良い！|はい",
        "هل هو قديم؟ |نعم. |یہ پرانا ہے۔ |ہاں",
        "Otevřena 3. října 1987. |Jezero je hluboké.",
    ],
)
def test_other_languages(marked):
    assert split_sentences(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]
