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
        "يا لسذاجتي، تركت المفاتيح في البيت",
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
        "fjollede mig, jeg lod nøglerne ligge derinde",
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
        "τι αφηρημένος που είμαι, άφησα τα κλειδιά μέσα",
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
        "silly me, I took the wrong bus",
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
        "ne dalgınım, anahtarı içeride unuttum",
    ),
}
