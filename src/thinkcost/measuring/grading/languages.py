"""What the grader knows of other languages: a few words, their digits and their ways to write a number.

The lists of words are regular expressions, and ignore case where they are used.
"""

import re
import unicodedata
from decimal import Decimal

# Plain words in small letters, so that they can also be searched for without a pattern.
ANSWER_WORDS = (
    "antwort|endantwort|antwoord|réponse|respuesta|resposta|risposta|răspuns|odpowiedź|odpověď|svar|vastaus|válasz"
    "|cevap|yanıt|jawaban|jawabannya|jawapan|jawabu|jibu|sagot|ìdáhùn|idahun|đáp án|trả lời|απάντηση|ответ|відповідь"
    "|תשובה|إجابة|اجابة|جواب|پاسخ|उत्तर|जवाब|উত্তর|సమాధానం|జవాబు|பதில்|விடை|คำตอบ|答案|答え|正解|回答"
    "|정답|답변|답"
)
# These follow the noun, as in "respuesta final".
FINAL_OR_CORRECT = (
    r"final[eă]?|correcta|correcte|corret+a|definitiva|akhir(?:nya)?|yang (?:benar|tepat)|sahihi|la mwisho|đúng"
    "|cuối cùng|الصحيحة?|النهائية?|สุดท้าย|ที่ถูกต้อง|选项"
)
IS = (
    r" (?:ist|lautet|is|est|es|é|è|to|är|er|adalah|ialah|ni|là|είναι|это|[—–]|هي|هو|है|হলো|হল)(?= |:)"
    r"| ?(?:คือ|[是为為选選は은는])"
)
OPTION = "option|choice|letter|opci[oó]n|opção|opzione|alternativa|letra|pilihan|opsi|chaguo|вариант|选项|選項|選択肢"
RIGHT = (
    r"\b(?:correct[aeo]?|right(?! angle| triangle)|best|answer|richtige?|korrekte?|bonne|corret+a|giusta|benar|sahihi|"
    r"doğru|đúng|правильн\w+|верн\w+)\b|正确|正確|正しい|正解|[故应應]?[选選](?![项項択])|맞|정답|صحيح|सही|সঠিক|ถูกต้อง"
)
NOT = (
    r"\b(?:nicht|kein\w*|niet|n'est|pas|no (?:es|son|puede)|não|non è|nie|bukan|tidak|sio|siyo|değil|không"
    r"|не|нет|ليست?)\b|不[是正对對能]|错误|錯誤|排除|ではな|ではありま|しくな|아니|아닙|않|नहीं|নয়|ไม่"
)
IF = r"\b(?:wenn|falls|ob|si|se|jika|если)\b|如果|假设|假設|若|もし"
THEREFORE = (  # plain words
    "so thus therefore hence means meaning matches conclusion conclusion: "
    "daher somit folglich donc ainsi tanto entonces portanto "
    "quindi jadi hivyo итак так значит поэтому следовательно 所以 因此 したがって よって 따라서 ดังนั้น সুতরাং তাহলে इसलिए"
)
# "The answer would be", and its plain form.
WOULD_BE = {"ntwort müsste": "ntwort ist", "ntwort sollte": "ntwort ist", "ntwort wäre": "ntwort ist"}
WOULD_BE |= {"éponse serait": "éponse est", "éponse devrait être": "éponse est", "espuesta sería": "espuesta es"}
WOULD_BE |= {"espuesta debería ser": "espuesta es", "твет будет": "твет:", "答案应该是": "答案是", "答案就是": "答案是"}
OPERATORS = r"(?:times|plus|minus|divided|mal|fois|más|menos)\b|[乘除加减]"
WAIT = r"(?:moment|warte|attendez|espera|подождите|等等|不对|待って|잠깐)[,.!。]"
# The reply says that it has no answer, or that no option fits.
NONE = (
    r"\b(?:keine der|aucune? de|ningun[ao] de|nenhuma d|nessuna d|ни один из)"
    r"|[无無没沒][^。,]{0,12}(?:答案|选项|選項)|[无無]法(?:确定|回答|解)|都不正确|[无無]解"
)
YES = "ja|oui|sí|sim|sì|ya|ndiyo|evet|да|نعم|हाँ|হ্যাঁ|ใช่|是|是的|はい|예|네|wahr|vrai|verdadero"
NO = "nein|non|não|tidak|hapana|hayır|нет|لا|नहीं|না|ไม่ใช่|否|不是|いいえ|아니요|falsch|faux|falso"
# Alphabets that label options in the same order. Cyrillic is left out: its "В" may be the second or the third.
OPTION_LETTERS = {
    letter: label for letters in ("أبجد", "কখগঘ", "กขคง") for letter, label in zip(letters, "ABCD", strict=True)
}

_MARKS = dict(zip("٫٬،؟٪।۔、\u00a0\u202f\u2009", [*".,,?%。。", ", ", *"   "], strict=True))
_NOT_ASCII = re.compile(rf"[\d！-～{''.join(_MARKS)}](?<![0-9])")
_ASCII = bytes(range(128))
_USES_DECIMAL_COMMA = re.compile(
    r"(?i)\b(?:antwort|ist|und|réponse|est|les|respuesta|que|es|resposta|é|risposta|è|jawaban|adalah|antwoord|het"
    r"|cevap|odpowiedź|là)\b|[а-я]{3}"
)
_POWERS_OF_TEN = {
    3: r"千|천|mil\b|mille\b|tausend|ribu|тыс|हज़ार|हजार|হাজার|พัน",
    4: "万|萬|만|หมื่น",
    5: "lakh|लाख|লাখ|লক্ষ|แสน",
    6: r"百万|millionen|millions|mill[oó]n|milh[õã]|milion|juta|млн|миллион|ล้าน",
    7: "千万|crore|करोड़|কোটি",
    8: "亿|億|억",
}
SCALE = "|".join(reversed(_POWERS_OF_TEN.values()))


def with_ascii_digits(text: str) -> str:
    """Write other scripts' digits and punctuation, and full-width letters, in ASCII."""
    if text.isascii():
        return text
    others = text.encode(errors="ignore").translate(None, _ASCII).decode()  # mostly a few dashes, so quick to search
    return _NOT_ASCII.sub(_in_ascii, text) if _NOT_ASCII.search(others) else text


def _in_ascii(found: re.Match[str]) -> str:
    mark = found[0]
    return str(int(mark)) if mark.isdecimal() else _MARKS.get(mark) or unicodedata.normalize("NFKC", mark)


def other_reading(number: str, reply: str) -> str | None:
    """What a number may also mean in the reply's language: 70000 for "70.000" in German, and for "7万".

    The plain reading stays possible. Models mix conventions, and a question may ask for the answer in 万.
    """
    if scaled := re.fullmatch(rf"(?i)(-?\d{{1,9}}(?:[.,]\d{{1,2}})?) ?({SCALE})(\d{{4}}|\d[千천])?\D*", number):
        power = next(power for power, words in _POWERS_OF_TEN.items() if re.fullmatch(words, scaled[2].lower()))
        rest = int(re.sub(r"\D", "000", scaled[3] or "0"))
        return f"{Decimal(scaled[1].replace(',', '.')).scaleb(power) + rest:f}"
    local = re.fullmatch(r"(-?(?:[1-9]\d{0,2}(?:[. ]\d{3})+(?:,\d+)?|\d+,\d{3}))(\D*)", number)
    if local and (_USES_DECIMAL_COMMA.search(reply) or len(re.findall("[., ]", local[1])) > 1):
        return re.sub("[. ]", "", local[1]).replace(",", ".") + local[2]
    return None
