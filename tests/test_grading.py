import json
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.grading import agrees, graded_replies
from thinkcost.measuring.grading import Grade, algebra, grade, grader, has_final_answer, near_miss

CORRECT = [
    # choices
    ("B", "B"),
    ("**B**", "(b)"),
    ("ANSWER: B", "B"),
    ("ANSWER: $B$", "B"),
    ("**Answer:** (B) Paris", "B"),
    ("The answer is (b).", "B"),
    ("The correct option is **B. Paris**", "B"),
    ("The answer is A because it is the capital.", "A"),
    ("The best answer is B, A is a trap.", "B"),
    ("### Final Answer\n\nB", "B"),
    (r"\boxed{\text{(B)}}", "B"),
    ("B) Paris\n\nIt is the capital.", "B"),
    ("A is too small.\nSo option C is correct.", "C"),
    ("Answer: C and A", "A, C"),
    ("Answer: A, C", "AC"),
    ('{"reason": "see above", "answer": "B"}', "B"),
    ("所以答案是B。", "B"),
    ("Answer: B", "B. Paris"),
    ("Answer: Paris", "B. Paris"),
    ("Answer: B\n\n" + "It follows from the text. " * 900, "B"),
    ("The answer is A. Wait, that is wrong. The answer is C.", "C"),
    ("The answer is B. Option C is a common trap.", "B"),
    # yes and no
    ("Yes, it does.", "yes"),
    ("The answer is no.", "False"),
    ("All swans are birds. So the statement is true.", "True"),
    # numbers
    ("<answer>42</answer>", "42"),
    ("<Answer> 42 </Answer", "42"),
    ("<answer>42", "42"),
    ("I use the <answer> tag.\n<answer>42</answer>", "42"),
    ("<ANSWER>3. Ann is Bob's ancestor.</ANSWER>", "3"),
    ("So 6 * 7 = 42\n#### 42", "She has 6*7=<<6*7=42>>42 eggs.\n#### 42"),
    ("42", "We add them.\nThus it is $\\boxed{42}$."),
    ("The answer is 42.", "Add them.\nThe answer is: 42"),
    ("The answer is $1,234.50.", "1234.5"),
    ("The answer is 1 000 000", "1,000,000"),
    (r"\boxed{10{,}080}", r"10,\! 080"),
    ("Answer: 3,5", "3.5"),
    ("Answer: 2.5 million", "2500000"),
    ("Answer: 025", "25.0"),
    ("Answer: −7", "-7"),
    ("Answer: seven", "7"),
    ("The answer is 5!", "5"),
    ("Answer: 20°C", "20"),
    ("Answer: 0.30000000000000004", "0.3"),
    (r"\boxed{0.\overline{6}}", "2/3"),
    ("\\boxed{42}\nHowever, it is wise to check.", "42"),
    ("<answer>We add 3 and 4.\nThe total is 7.</answer>", "7"),
    ("Answer: 12 square meters", "12"),
    (r"\boxed{12 \text{ cm}^2}", "12"),
    ("Answer: 12 meters", "12 m"),
    ("Answer: 12m", "12"),
    (r"\boxed{90^\circ}", "90"),
    (r"\boxed{12^{\mathrm{th}} \text{ grade}}", "12"),
    ("Answer: 25%", "0.25"),
    (r"\boxed{25\%}", "25"),
    ("Answer: 1/4", r"25\%"),
    ("Answer: 42 (6 times 7)", "42"),
    ("The answer is 42, since 6 * 7 = 42 and 5 is too few.", "42"),
    ("The answer is 6 * 7 = 42.", "42"),
    ("Answer: 1.5 × 10^3", "1.5e3"),
    ("Answer: 0.333333", "1/3"),
    ("She sells 9 eggs at $2 each.\nSo she makes $18 a day.", "18"),
    ("She makes **$18** in 2 days. I hope this helps!", "18"),
    ("123 × 456 = 56,088", "56088"),
    ("The product of 123 and 456 is 56088.", "56088"),
    ("144\n\nFirst, 12 x 10 = 120.", "144"),
    ("The total is:\n\\[\n3 + 4 = 7\n\\]", "7"),
    ("\\boxed{5}\nThis answer is consistent with 3 checks.", "5"),
    ("So \\boxed{5}, without actually dividing by 7.", "5"),
    ("The answer is 4. Wait, actually it is 5.", "5"),
    ("Answer: 4", '["four", "4"]'),
    # formulas
    (r"\boxed{\dfrac12}", "0.5"),
    (r"\boxed{1\frac{4}{5}}", "9/5"),
    (r"\boxed{2\sqrt{5}}", r"\sqrt{20}"),
    ("Answer: 2√5", r"2\sqrt5"),
    (r"\boxed{\sqrt[3]{-8}}", "-2"),
    (r"\boxed{\sqrt{2} \approx 1.41}", r"\sqrt2"),
    (r"\boxed{\sqrt{2}}, so the answer is approximately 1.41.", r"\sqrt2"),
    (r"\boxed{12\pi \text{ cm}^2}", r"12\pi"),
    (r"\boxed{x = 5}", "5"),
    (r"\boxed{5}", "x=5"),
    (r"\boxed{y = 3 + 2x}", "y=2x+3"),
    (r"\boxed{(a + 5)(b + 2)}", "(b+2)(a+5)"),
    (r"\boxed{7i - 2}", "-2+7i"),
    (r"\boxed{\frac{\cos x}{\sin x}}", r"\cot x"),
    (r"\boxed{(3, \pi/2)}", r"\left( 3, \frac{\pi}{2} \right)"),
    (r"\boxed{(x, y) = (1, 2)}", "(1,2)"),
    (r"\boxed{x \in [-2, 7]}", "[-2,7]"),
    (r"\boxed{(3,\infty) \cup (-\infty,2)}", r"(-\infty, 2) \cup (3, \infty)"),
    (r"$\boxed{1}$ and $\boxed{-2}$", "-2,1"),
    (r"\boxed{x = 1 \text{ or } x = -2}", r"\{-2, 1\}"),
    (r"\boxed{1-\sqrt{19}, 1+\sqrt{19}}", r"1 \pm \sqrt{19}"),
    (r"\boxed{\begin{bmatrix} 0.5 \\ -2 \end{bmatrix}}", r"\begin{pmatrix}1/2\\-2\end{pmatrix}"),
    (r"\boxed{52_{8}}", "52_8"),
    (r"\boxed{2^{100}}", str(2**100)),
    (r"\boxed{\binom{5}{2} \cdot 3!}", "60"),
    (r"\boxed{3 < x \le 4}", "(3,4]"),
    (r"\boxed{\log_2(8)}", "3"),
    (r"\boxed{4 + 5x = 7y}", "5x - 7y + 4 = 0"),
    (r"\boxed{|x|}", r"\sqrt{x^2}"),
    (r"\boxed{+\infty}", r"\infty"),
    (r"\boxed{\begin{bmatrix}1&0.5\\3&4\end{bmatrix}}", r"\begin{pmatrix}1&1/2\\3&4\end{pmatrix}"),
    (r"\boxed{m \frac{dv}{dt} = f - bv}", r"m\frac{dv}{dt}+bv=f"),
    # formulas that math-verify alone gets wrong
    (r"\boxed{2(3)}", "6"),
    (r"\boxed{(4)\frac12}", "2"),
    (r"\boxed{1/2x}", "x/2"),
    (r"\boxed{i^2}", "-1"),
    (r"\boxed{\frac{x^2}{x}}", "x"),
    (r"\boxed{1.5e3 x}", "1500x"),
    ("Answer: sqrt(20)", r"2\sqrt5"),
    ("Answer: sin(x)/cos(x)", r"\tan x"),
    ("Answer: 1.41421356", r"\sqrt2"),
    # text
    ("paris", "Paris"),
    (r"\boxed{\text{east}}", r"\text{East}"),
    ("The answer is the Eiffel Tower.", "Eiffel Tower"),
    ("The capital of France is Paris.", "Paris"),
    ("Paris is the capital of France.", "Paris"),
    ("The answer is John F. Kennedy.", "John F. Kennedy"),
    ("Answer: Zurich", "Zürich"),
    ("Answer: NYC", "['New York', 'NYC']"),
    ("<answer>2024-01-05</answer>", "2024-01-05"),
    ("答案：北京", "北京"),
]

WRONG = [
    ("Answer: C", "B"),
    ("Answer: B or C", "B"),
    ("Answer: B/C", "B"),
    ("Answer: A", "A, C"),
    ("At first the answer is B, but no. Final answer: D", "B"),
    ("No, it does not.", "yes"),
    ("Answer: 420", "42"),
    ("Answer: -42", "42"),
    ("Answer: 4.2", "42"),
    ("Answer: 70.000", "70000"),
    ("Answer: 1,500", "1.5"),
    ("Answer: 6 * 7 = 42", "7"),
    ("Answer: 42 or 43", "42"),
    ("Answer: 1 1/2", "11/2"),
    ("Answer: 0.33", "1/3"),
    ("Answer: 1234567.1", "1234567.2"),
    (f"Answer: {10**30 + 1}", str(10**30)),
    ("Half of 42 is 21.", "42"),
    ("We have 42 apples. So 40 are left.", "42"),
    ("The answer is 42. Wait, actually it is 41.", "42"),
    ("\\boxed{42}\nOn checking, the answer is 41.", "42"),
    (r"\boxed{41} or \boxed{42}", "42"),
    (r"\boxed{\text{no solution}}", "42"),
    (r"\boxed{5x}", "5"),
    (r"\boxed{2 ab}", "2"),
    ("Answer: 3 2 1", "1 2 3"),
    ("Answer: 0.333334", "0.333333"),
    (r"\boxed{5\pi}", "5"),
    ("Answer: 5 pi", "5"),
    (r"\boxed{\frac{2}{3}}", r"\frac{3}{2}"),
    (r"\boxed{2\sqrt{3}}", r"3\sqrt{2}"),
    (r"\boxed{x^2+1}", "x^2-1"),
    (r"\boxed{q-p}", "p-q"),
    (r"\boxed{[2, \infty)}", r"(2,\infty)"),
    (r"\boxed{(2, 1)}", "(1,2)"),
    (r"\boxed{3, 5}", "3,5,7"),
    (r"\boxed{2^{2005}+1}", "2^{2005}"),
    (r"\boxed{\tan^2 t}", r"\sin^2t"),
    (r"\boxed{x}", r"\sqrt{x^2}"),
    (r"\boxed{2t}", "2"),
    (r"\boxed{2^{-99}}", "2^{-98}"),
    (r"\boxed{3 < x \le 5}", "(3,4]"),
    (r"\boxed{5x - 7y + 3 = 0}", "5x - 7y + 4 = 0"),
    (r"\boxed{y = 5}", "x=5"),
    (r"\boxed{\begin{pmatrix}1&2\\3&4\end{pmatrix}}", r"\begin{pmatrix}1&3\\2&4\end{pmatrix}"),
    ("Lyon", "Paris"),
    ("Answer: New Jersey", "New York"),
    ("The capital of France is Lyon.", "Paris"),
    ("Answer: C#", "C++"),
    ("Answer: green", '["red", "blue"]'),
    ("Answer: 2024-05-01", "2024-01-05"),
]

NO_ANSWER = [
    ("", "42"),
    (" \n", "Paris"),
    ("I cannot solve this.", "42"),
    ("Let me try 42.", "42"),
    ("There are 42 apples. Next we count the", "42"),
    (r"So it is \boxed{4", "4"),
    ("So the correct answer is not in the given options.", "C"),
    ("The area is 280. However, none of the given answer options match.", "B"),
    ("所以答案是B。不对。\n【答案】 无正确答案 <eoa>", "B"),
    ("I don't know.", "Paris"),
    ("This answer is wrong.\n" * 30, "42"),
    (
        "We count the cases one by one. " * 3
        + "Each of them has a twin, which we found above. " * 2
        + "Now every pair has",
        "4",
    ),
    ("The sum is odd.\n\n### Step 3: Find the remainder", "3"),
    ("No idea.", "no"),
    ("<<", "42"),
    ("<CALCUL", "42"),
]

UNDECIDED = [
    ("Answer: 42 million", "42"),
    # The reply may give an answer, but we cannot read it.
    ("The answer is not 42.", "42"),
    ("The answer is 42. No, the answer is not that.", "42"),
    ("The answer is a matter of taste.", "A"),
    ("A) too small\nB) too large", "B"),
    ("It is not option B.", "B"),
    ("Let's see. I would go for the second one.", "B"),
    ("Vitamin C is the right treatment.", "B"),
    ("Option A is right about the cause. Option B is right about the cure.", "B"),
    ("Die Antwort ist nicht 42.", "42"),
    ("Ответ: В", "B"),
    ("La respuesta es 18, no 16.", "18"),
    ("Antwort: B\nMoment, das ist falsch.", "B"),
    ("So B is a right angle.", "B"),
    ("Sie verdient achtzehn Dollar.", "18"),
    (r"\boxed{\text{forty-two}}", "42"),
    (r"\boxed{280}", "B"),
    ("B", "20%"),
    ("So the roots are 1 and also 2.", "1, 2"),
    ("Answer: She has 16 eggs.\nThen 9 * 2 = 18", "16"),
    # Our rules cannot use the gold, or cannot compare the two.
    ("It rises.", '{"capability": "common sense"}'),
    ("", "{'capability': 'common sense'}"),
    ("Answer: rain", "The reply should mention rain."),
    ("Answer: light", "Plants turn light, water and carbon dioxide into sugar, and give off oxygen."),
    ("def f(x):\n    return x", "def f(x):\n    return x"),
    ("Answer: 3", "assert add(1, 2) == 3"),
    ("42", ""),
    ("42", "[]"),
    ("Answer: B", "1"),
    ("Answer: B", "Paris"),
    ("Answer: 500 cm", "5 m"),
    ("Answer: William Shakespeare", "Shakespeare"),
    ("Many say Paris, though I would look it up. It depends on the year.", "Paris"),
    ("She makes $18 in 2 days.", "18"),
    (r"\boxed{M + 1}", "m+1"),
    (r"\boxed{y \propto x}", "2x"),
    (r"\boxed{\frac{dy}{dt} = 2y}", "y' = 2y"),
    ("The answer is 42. Wait, I made a mistake.", "42"),
]

# These name the gold on the way to something else. Which of the other grades they get is a matter of taste.
MENTIONS = [
    ("The answer is C++", "C"),
    ("The answer is C#", "C"),
    ("The answer is A+", "A"),
    ("Answer: x = 1, y = 2", "2"),
    ("Answer: x = 1 or x = 2", "2"),
    ("Answer: x >= 2", "2"),
    ("Antwort: B oder C", "B"),
    ("答案：B或C", "B"),
    ("答案：B、C", "B"),
    ("正解はBではありません。", "B"),
    ("选项B不正确。", "B"),
    ("Wenn die Antwort: B wäre, ginge es schief.", "B"),
    ("La respuesta no es (B).", "B"),
    ("So x is 5. That is impossible.", "5"),
    ("The option that is wrong is B.", "B"),
    ("Each wrong answer is 2 points off. He gets 7.", "2"),
    ("The answer is not Paris.", "Paris"),
    ("Answer: Paris or Lyon", "Paris"),
    ("Paris is smaller than London.", "Paris"),
    ("One may think the answer is 42, but it is 41.", "42"),
    ("If the answer is 42, then the sum is odd. So it is 41.", "42"),
    ("Suppose the answer is B. That fails, so I choose C.", "B"),
    ("The answer is B? No. It is C.", "B"),
    ("The answer is 42 minus 1.", "42"),
    ("The answer is 42 or more.", "42"),
    ("The answer is greater than 42.", "42"),
    ("The answer is the square root of 42.", "42"),
    ("The answer is negative 42.", "42"),
    ("The answer is 42 squared.", "42"),
    ("The answer is 3:42.", "42"),
    ("Step 1: read the question.", "1"),
    ("Step 42", "42"),
    ("Use the form <answer>1</answer>. Here: <answer>2</answer>", "1"),
    ("The answer is B. However, on reflection C fits better, so I choose C.", "B"),
    ("Yes, many think so. But the statement is false.", "yes"),
    ("Answer: yes or no", "yes"),
    (r"\boxed{x > 42}", "42"),
    (r"\boxed{\sqrt{42}}", "42"),
]


# Each is right for the first gold and wrong for the second: a form that we read only when right would raise accuracy.
CHOICE_FORMS = [
    "Antwort:\n\nAntwort: C",
    "Die richtige Antwort ist C.",
    "**Réponse finale :** C",
    "La bonne réponse est la C.",
    "La respuesta correcta es la opción C.",
    "Resposta: (C) Lisboa",
    "La risposta corretta è C.",
    "Jawaban yang benar adalah C.",
    "Jibu: C",
    "Ìdáhùn: C",
    "Правильный ответ — C.",
    "الإجابة: ج",
    "उत्तर: C",
    "सही उत्तर C है।",
    "উত্তর: গ",
    "คำตอบคือ C",
    "答え：Ｃ",
    "正解はCです。",
    "정답은 C입니다.",
    "【解析】A不对。<eoe>\n【答案】: C <eoa>",
    "【答案】C<eoa>",
    "故选：C。",
    "所以，选项 C 是正确的。",
    "So the third option, C, is right.",
    "That makes C the best fit.",
    "C is the answer.",
    "I would go with C here.",
    "Option C is correct, not B.",
    "C is right. None of the other options fit.",
    "C is correct. Option B is a common trap.",
    "Option A is wrong. Option C is correct. The rest make no sense.",
    "The pair that does not fit is C) (99, 10).",
    '```json\n{"answer": "C", "why": "Some say the answer is B."}\n```',
    "{'final_answer': 'C'}",
    '{"Antwort" : ["C"]}',
]
NUMBER_FORMS = [
    ("Answer: p+q = 329+43 = 372", "372", "329"),
    ("Answer: 1*2 + 2*3 + ... = 173", "173", "8"),
    ("Answer: f(1, 2) = 1,000 + 5 = 1,005", "1005", "5"),
    ("Answer: 3 apples + 4 pears = 7 fruits", "7", "3"),
    ("Answer: 10/3 ≈ 3.33", "3.33", "3.4"),
    ("Answer: She has 16 eggs.\n" + "She eats some and sells the rest. " * 7 + "So she makes $18.", "18", "16"),
    ("**Answer**\n1. She has 16 eggs.\nSo she makes $18.", "18", "1"),
    ("\\boxed{5}\n答案是经过3次检验的。", "5", "3"),
    (r'The format is {"answer": "X"}. So \boxed{4}', "4", "5"),
    ("She sells 13 * 2 = <<13*2=26>>26\nA: 26", "9 * 2 = 18, and 8 more\nA: 26", "9 * 2 = <<9*2=18>>18\nA: 18"),
    ('```json\n{\n "reasoning": "The answer is 3 less.",\n "answer": "\\\\frac{1}{2}"\n}\n```', "0.5", "3"),
    ("9 * 2 = 18\nShe makes $18 in 2 days.", "18", "2"),
    ("So the number of coins that you could have had before the 53 is 203.", "203", "53"),
    ("So Pam pays $10 more than Susan.", "10", "11"),
    ("So she makes $18. That is a good day.", "18", "9"),
    ("Let me solve this:\n\n12 × 12 = 144", "144", "12"),
    ("Thus the point is 6 − 5i.", "6 - 5i", "6"),
    ("Thus the diagonal is 6√2 cm.", r"6\sqrt{2}", "6"),
    ("উত্তর: ১৮ ডলার।", "18", "81"),
    ("الجواب: ٣٫٥", "3.5", "35"),
    ("答え：１８ドル", "18", "81"),
    ("**最终答案**：160分钟。", "160", "16"),
    ("答：她赚了7万元。", "70000", "7000"),
    ("答え：7万5000円", "75000", "5000"),
    ("Respuesta: 2,5 millones", "2500000", "25"),
    ("Antwort: 70.000 Dollar", "70000", "7000"),
    ("Antwort: 1.234,5", "1234.5", "1234"),
    ("Antwort: 1,125", "1.125", "125"),
    ("Réponse : il gagne 70\u202f000 dollars.", "70000", "70"),
    (r"\boxed{26{,}00}", "26", "2600"),
    ("Answer: 3.5", "3,5", "3,6"),
    ("Antwort: Nein.", "no", "yes"),
]


@pytest.mark.parametrize(("reply", "right", "wrong"), [(form, "C", "B") for form in CHOICE_FORMS] + NUMBER_FORMS)
def test_a_form_is_read_whether_it_is_right_or_wrong(reply, right, wrong):
    assert (grade(reply, right).grade, grade(reply, wrong).grade) == (Grade.CORRECT, Grade.WRONG)


@pytest.fixture
def without_algebra(monkeypatch):
    monkeypatch.setattr(grader, "equal_by_algebra", lambda *formulas: None)


def short(value):
    return value[:40]


@pytest.mark.parametrize(
    ("reply", "gold", "expected"),
    [(*case, Grade.CORRECT) for case in CORRECT]
    + [(*case, Grade.WRONG) for case in WRONG]
    + [(*case, Grade.NO_ANSWER) for case in NO_ANSWER]
    + [(*case, Grade.UNDECIDED) for case in UNDECIDED],
    ids=short,
)
def test_grades(reply, gold, expected):
    assert grade(reply, gold).grade is expected
    if expected is not Grade.CORRECT:
        assert not near_miss(reply, gold)


@pytest.mark.parametrize(
    ("reply", "gold", "answer"),
    [
        (r"So $\boxed{\dfrac12}$.", "0.5", r"\dfrac12"),
        (r"So $\boxed{\dfrac13}$.", "0.5", r"\dfrac13"),
        ("The answer is **41**, since 6 * 7 = 42.", "42", "41"),
        ("The answer is 4. Wait, actually it is 5.", "4", "5"),
        ("\\boxed{5}\nThis answer is consistent with 3 checks.", "5", "5"),
        ("So she makes 1,800 a day.", "18", "1,800"),
        ("**Answer:** (C) Lyon", "B", "C"),
        ("Yes, it does.", "false", "Yes"),
        ("The capital of France is Lyon.", "Paris", "Lyon"),
        ("Answer: rain", "The reply should mention rain.", "rain"),
        (f"<answer>{'ab ' * 150}</answer>", "Paris", ("ab " * 150)[:200]),
        ("She makes $18 in 2 days.", "18", None),
        ("I cannot solve this.", "42", None),
    ],
    ids=lambda value: short(str(value)),
)
def test_the_answer_that_was_graded_is_returned(reply, gold, answer):
    assert grade(reply, gold).answer == answer


@pytest.mark.parametrize(("reply", "gold"), MENTIONS, ids=short)
def test_a_mention_of_the_gold_is_not_correct(reply, gold):
    assert grade(reply, gold).grade is not Grade.CORRECT


@given(st.fractions(-(10**6), 10**6, max_denominator=1000), st.sampled_from([0, 1, Fraction(1, 10**9)]))
def test_fractions_are_compared_exactly_without_algebra(gold, error):
    top, bottom = (gold + error).as_integer_ratio()
    for written in (f"{top}/{bottom}", rf"\frac{{{top * 3}}}{{{bottom * 3}}}", rf"{top} \div {bottom}"):
        assert near_miss(rf"So $\boxed{{{written}}}$.", str(gold)) is (error == 0)


@settings(deadline=None, max_examples=20)
@given(st.integers(1, 30), st.integers(1, 30), st.integers(0, 1))
def test_a_product_equals_its_expansion(a, b, error):
    reply = rf"\boxed{{x^2 + {a + b}x + {a * b + error}}}"
    assert grade(reply, f"(x+{a})(x+{b})").grade is (Grade.WRONG if error else Grade.CORRECT)


def test_plain_numbers_do_not_need_algebra(without_algebra):
    half = ["0.50", "1/2", r"\dfrac12", "5e-1", r"5 \times 10^{-1}", "50%", "x = .5"]
    assert {grade(rf"\boxed{{{written}}}", "0.5").grade for written in half} == {Grade.CORRECT}
    assert {grade(rf"\boxed{{{written}}}", r"1\frac12").grade for written in half} == {Grade.WRONG}


def test_threads_share_one_worker_and_get_their_own_grades():
    grade(r"\boxed{1+z}", "z+1")
    process = algebra.worker.process
    with ThreadPoolExecutor(4) as pool:
        grades = list(pool.map(lambda n: grade(rf"\boxed{{{n}+z}}", f"z+{n + n % 2}").grade, range(2, 22)))
    assert grades == [Grade.CORRECT, Grade.WRONG] * 10
    assert algebra.worker.process is process


def test_a_timeout_is_undecided_and_the_next_call_works(monkeypatch):
    assert grade(r"\boxed{1+w}", "w+1").grade is Grade.CORRECT
    process = algebra.worker.process
    with monkeypatch.context() as patch:
        patch.setattr(algebra, "DEADLINE_SECONDS", 0.5)
        assert grade(r"\boxed{9^{9^{9^{9}}}}", "3").grade is Grade.UNDECIDED
    assert process.poll() is not None
    assert grade(r"\boxed{2+w}", "w+2").grade is Grade.CORRECT


def test_a_broken_math_verify_is_an_error_and_not_a_grade(monkeypatch, tmp_path):
    (tmp_path / "sympy.py").write_text("raise ImportError")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RuntimeError, match="math-verify did not start"):
        algebra.Worker().ask(5, "1+x", "x+1", 0)


SCRIPT = """
import multiprocessing, sys, loky
from thinkcost.measuring.grading import algebra, grade

def work():
    return str(grade("Answer: 1+x", "x+1").grade), algebra.worker.process.pid, "sympy" in sys.modules

if __name__ == "__main__":
    print(*{call})
"""


@pytest.mark.parametrize(
    "call",
    [
        "work()",
        "loky.get_reusable_executor(1).submit(work).result()",
        "(pool := multiprocessing.get_context('spawn').Pool(1)).apply(work)); pool.terminate(",
    ],
    ids=["main", "loky", "daemon"],
)
def test_algebra_works_in_any_process_and_leaves_none_behind(tmp_path, call):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT.format(call=call))
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    result, pid, imported_sympy = done.stdout.split()
    assert (result, imported_sympy, done.stderr) == ("correct", "False", "")
    deadline = time.monotonic() + 5
    while is_running(int(pid)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    "reply",
    ["B", " 42\n", "Yes.", "So <ANSWER>3</ANSWER>", "<answer>3</answer", "So:\n\\[\n\\boxed{\\frac{1}{2}}\n\\]"]
    + [
        "Thus the answer is Paris.",
        "ANSWER: C",
        "Antwort: C",
        "【答案】C <eoa>",
        "#### 18",
        r"It has $\boxed{5}$ sides.",
        '{"answer": "B"}',
    ],
)
def test_complete_replies(reply):
    assert has_final_answer(reply)


@pytest.mark.parametrize(
    "reply",
    ["", "The", "I", "So the answer is", "The answer is the", r"The answer is \frac{1}{", r"\boxed{\frac{1}{2}"]
    + ["<answer>4", "The answer is 5. Now let me check the", r"\boxed{5}. Wait, that is wrong.", "It is 5."]
    + [r"\boxed{5}" + " We check it again." * 30, "So the answer is 5.\n" * 40, "I must give the answer: it is"],
    ids=short,
)
def test_replies_that_may_be_cut(reply):
    assert not has_final_answer(reply)


@pytest.mark.parametrize(
    ("source", "least"),
    [
        ("studies/lineage", 1),
        ("studies/math500-graded", 0.985),
        ("studies/sky-t1", 0.995),
        ("harness/evalscope", 0.995),
        ("harness/nemo-skills/math-3-seeds", 0.95),
        ("harness/inspect/json", 1),
        ("harness/promptfoo/multiplication", 0.99),
        ("wild/OpenLMLab--GAOKAO-Bench", 1),
        ("wild/openai--grade-school-math", 1),
    ],
)
def test_agreement_with_real_logs(data, source, least):
    rows = graded_replies(data, source)
    assert sum(agrees(grade(reply, gold).grade, logged) for _, reply, gold, logged in rows) / len(rows) >= least


@pytest.mark.parametrize(
    ("source", "expected"), [("lineage-clipped-tag", 61), ("lineage", 0), ("sky-t1", 0), ("math500-graded", 0)]
)
def test_near_misses_in_real_logs(data, source, expected):
    rows = graded_replies(data, f"studies/{source}")
    assert sum(near_miss(reply, gold) for _, reply, gold, logged in rows if not logged) == expected


def test_a_category_is_no_gold_answer(data):
    files = (data / "harness/opencompass/subjective/predictions").glob("*/*.json")
    rows = [row for path in files for row in json.loads(path.read_bytes()).values()]
    assert [grade(row["prediction"], json.dumps(row["gold"])).grade for row in rows] == [Grade.UNDECIDED] * 16


def test_random_scraps_always_get_a_grade(without_algebra):
    scraps = [*"{}()[]$\\^_=,.%!/-+*:\"' \n0179AeiİſK²٣\0\ud800", "<answer>", "</answer", r"\boxed{", "answer is "]
    scraps += [r"\frac", r"\sqrt", r"\pm", r"\infty", r"\binom", r"\sin", "1e999", "9" * 400, "yes", " or ", " cm"]
    pick = random.Random(0)
    grades = set()
    for _ in range(6000):
        reply, gold = ("".join(pick.choices(scraps, k=pick.randint(0, most))) for most in (12, 4))
        reply = pick.choice(["%s", r"\boxed{%s}", "Answer: %s"]) % reply
        grades.add(grade(reply, gold).grade)
        has_final_answer(reply)
    assert grades == set(Grade)


@pytest.mark.parametrize(
    "unit", ["a", "1", " ", "{", "(", "$", "1,", "x=", "answer is ", "\n", "<answer>", r"\boxed{", r"\boxed{1},"]
)
def test_a_huge_repetitive_text_is_no_answer_and_no_hang(without_algebra, unit):
    huge = unit * (5_000_000 // len(unit))
    for reply, gold in [(huge, "7"), (f"Answer: {huge}", "B"), (rf"\boxed{{{huge[:480]}}}", "7"), ("7", huge)]:
        assert grade(reply, gold).grade is not Grade.CORRECT
