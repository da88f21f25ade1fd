"""Greek."""

from tactful.normalizers.rules import LanguageRules, letter_table, spelling_table

_ACCENTS = letter_table("άέήόώίΐϊύΰϋ", "αεηοωιιιυυυ")

_GREEKLISH = spelling_table(
    "ου=ou,ou,ou,u,oy μπ=mp,b ντ=nt,nt,d αυ=au,av,af ευ=eu,ev,ef α=a β=v,v,b γ=g δ=d ε=e ζ=z "
    "η=i,i,h θ=th,th,8 ι=i κ=k λ=l μ=m ν=n ξ=x,ks,3 ο=o π=p ρ=r σ=s ς=s τ=t υ=i,y,u φ=f "
    "χ=x,x,h,ch ψ=ps ω=o,o,w"
)

RULES = LanguageRules(
    # Capitals carry no accents and have one sigma, so both must go for the cases to agree.
    variants=_ACCENTS | {"ς": "σ"},
    leetspeak=letter_table("013457", "οιεαστ"),
    vowels="αεηιουωάέήίόύώ",
    plain_keyboard=_ACCENTS,
    latin_spellings=_GREEKLISH,
    paper_letters=_ACCENTS,
)
