"""The few words that name a log's columns, in other languages than English."""

import re
import unicodedata

_WORDS = {
    "answer": "resposta respuesta reponse antwort risposta jawaban cevap ответ 答案 답변",
    "response": "回复 回答 応答 응답",
    "question": "pergunta pregunta frage domanda pertanyaan soru вопрос 问题 题目 質問 問題 질문",
    "correct": "correta correto correcta correcto acerto acertou acierto korrekt richtig corretto corretta "
    "是否正确 正确 正解 정답",
    "expected": "esperada esperado gabarito attendue attendu erwartet эталон 标准 参考",
    "reference": "referencia referenz riferimento",
    "input": "entrada entree eingabe ingresso 输入 入力 입력",
    "output": "saida salida sortie ausgabe uscita 输出 出力 출력",
    "reasoning": "raciocinio razonamiento raisonnement ragionamento рассуждение 思考 推理 추론",
    "tokens": "jetons токены токенов トークン 토큰",
    "model": "modelo modele modell modello модель 模型 モデル 모델",
    "cost": "custo costo coste cout kosten стоимость 费用 成本 コスト 비용",
    "config": "configuracao configuracion configurazione konfiguration 配置 設定 설정",
    "time": "tempo tiempo temps zeit время 时间 耗时 時間 시간",
    "count": "次数 字数 글자수",
    "length": "长度 길이",
}


def _unaccented(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u0305\u0308\u0327]", "", unicodedata.normalize("NFD", text)))


_ENGLISH = {word: english for english, words in _WORDS.items() for word in words.split()}
# Chinese, Japanese and Korean put no space between the words of a name.
_UNSPACED = sorted((word for word in _ENGLISH if word > "\u3000"), key=len, reverse=True)
_WORD = re.compile("|".join(_UNSPACED) + r"|[^\W\d_\u3000-\uffff]+")


def in_english(name: str) -> str:
    """A name in lower case, with the words above translated."""
    return _WORD.sub(lambda word: f" {_ENGLISH.get(word[0], word[0])} ", _unaccented(name.casefold()))
