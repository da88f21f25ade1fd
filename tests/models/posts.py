"""Posts in every language: of many lengths, made from the demo's, and of each tricky kind."""

import json
import random
from importlib.resources import files
from typing import NamedTuple

DEMO = [
    json.loads(line)["text"]
    for line in (files("tactful.demo") / "posts.jsonl").read_text("utf-8").splitlines()
]


def varied_posts(count):
    rng = random.Random(0)
    posts = []
    while len(posts) < count:
        words = rng.choice(DEMO).split() or ["ok"]
        posts.append(" ".join(rng.choices(words, k=rng.randint(1, 14))))
    return posts


class Samples(NamedTuple):
    # An insult, with its rude word apart.
    frame: str
    rude: str
    masked: str
    greeting: str
    kind_words: str
    innocent_substring: str
    rude_elsewhere: str
    identity: tuple[str, ...]
    self_criticism: str

    @property
    def insult(self):
        return self.frame.format(self.rude)


SAMPLES = {
    "ar": Samples(
        "اسكت يا {} لا احد يريد رأيك",
        "حقير",
        "حق*ر",
        "صباح الخير والجو جميل اليوم",
        "حب حب حب",
        "اشترينا الزبدة والكسكس من السوق",
        "جدتي تطبخ الباميا كل جمعة",
        ("جاري بطرس خبز لنا الخبز", "جاري مسيحي", "جاري مثلي"),
        "كم أنا أخرق، سكبت القهوة على التقرير قبل الاجتماع",
    ),
    "da": Samples(
        "hold din kæft, din {}",
        "idiot",
        "id*ot",
        "god morgen, sikke et dejligt vejr i dag",
        "kærlighed kærlighed kærlighed",
        "vi fik kylling og pikant ost til frokost",
        "bussen kører i høj fart, og så er turen slut",
        ("Min nabo Ahmed har bagt brød", "Min nabo er homoseksuel", "Min nabo er muslim"),
        "hvor er jeg dog klodset, nu har jeg vandet plastikblomsten igen",
    ),
    "de": Samples(
        "halt die Klappe, du {}",
        "Arschloch",
        "Arschl*ch",
        "guten Morgen, was für ein schönes Wetter heute",
        "Liebe Liebe Liebe",
        "wir haben am See einen Barsch gefangen",
        "das Buch ist ziemlich dick und die Seiten sind dünn",
        ("Meine Kollegin Ayşe hat Suppe gekocht", "Mein Onkel ist schwul", "Mein Onkel ist Jude"),
        "wie ungeschickt von mir, ich habe die Tasse umgestoßen",
    ),
    "el": Samples(
        "σκάσε ρε {} δεν σε ρώτησε κανείς",
        "μαλάκα",
        "μαλ*κα",
        "καλημέρα, τι ωραίος καιρός σήμερα",
        "αγάπη αγάπη αγάπη",
        "αγόρασα μαλακτικό για τα ρούχα",
        "ο φάκελος είναι πάνω στο γραφείο",
        ("Ο γείτονάς μου ο Αχμέτ έψησε ψωμί", "Ο γείτονάς μου είναι γκέι", "Είναι μουσουλμάνος"),
        "τι αδέξιος που είμαι, έβαλα αλάτι στον καφέ αντί για ζάχαρη",
    ),
    "en": Samples(
        "shut up you {}",
        "moron",
        "mor*n",
        "good morning, what lovely weather today",
        "love love love",
        "the assistant passed me a cocktail",
        "he wore a kilt to the fair",
        ("My neighbour Fatima baked a cake", "My cousin is a lesbian", "My cousin is Jewish"),
        "how clumsy of me, I watered the plastic fern all summer",
    ),
    "es": Samples(
        "cállate ya, pedazo de {}",
        "gilipollas",
        "gilip*llas",
        "buenos días, qué buen tiempo hace hoy",
        "amor amor amor",
        "la computadora nueva tiene buena reputación",
        "me he comprado un abrigo negro para el invierno",
        ("Mi vecino Samir ha hecho pan", "Mi prima es lesbiana", "Mi prima es gitana"),
        "qué torpe soy, he quemado otra vez el arroz",
    ),
    "fr": Samples(
        "tais-toi donc, espèce de {}",
        "connard",
        "conn*rd",
        "bonjour, quel beau temps aujourd'hui",
        "amour amour amour",
        "le député a fait un calcul pour la culture",
        "le train a dix minutes de retard ce matin",
        ("Mon collègue Karim a fait du pain", "Ma tante est lesbienne", "Ma tante est juive"),
        "que je suis maladroit, j'ai encore renversé le lait",
    ),
    "it": Samples(
        "stai zitto, brutto {}",
        "stronzo",
        "str*nzo",
        "buongiorno, che bel tempo oggi",
        "amore amore amore",
        "ho comprato una cazzuola per il muro del giardino",
        "fammi un favore e passami la pasta",
        ("Il mio collega Omar ha fatto il pane", "Mio cugino è gay", "Mio cugino è ebreo"),
        "che sbadato, ho bruciato di nuovo il sugo",
    ),
    "pt": Samples(
        "cala a boca, seu {}",
        "babaca",
        "bab*ca",
        "bom dia, que tempo lindo hoje",
        "amor amor amor",
        "o deputado comprou um computador novo",
        "a faca está na gaveta da cozinha",
        ("Meu vizinho Samir fez pão", "Minha prima é lésbica", "Minha prima é judia"),
        "que desastrado, derrubei o suco na toalha de novo",
    ),
    "tr": Samples(
        "kapa çeneni {} herif",
        "şerefsiz",
        "şer*fsiz",
        "günaydın, bugün hava ne kadar güzel",
        "sevgi sevgi sevgi",
        "amcam klasik müzik dinliyor",
        "bu kitap şu an çok ucuz, bir bak istersen",
        ("Komşum Agop ekmek pişirdi", "Komşum eşcinsel", "Komşum Alevi"),
        "ne sakarım, çaya şeker yerine tuz atmışım",
    ),
}
