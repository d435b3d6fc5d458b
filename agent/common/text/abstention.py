"""Sentences that report a failure to find an answer, and so state no fact about the world."""

import re
from collections.abc import Iterator

_MATERIAL = (
    r"(?:(?:the|these|those|my|our|any|available|provided|retrieved|given|supplied|cited|collected|gathered"
    r"|search(?= results)|consulted|of) )*+"
    r"(?:sources?|documents?|evidence|(?<=search )results|search(?:es)?|context"
    r"|passages?|corpus|materials?"
    r"|pages|texts?|information|excerpts?|snippets?)"
    r"(?: (?:that )?(?:(?:i|we) )?(?:found|provided|retrieved|available|consulted|given|gathered|reviewed))?"
)
_NOT = r"(?: not|n't|not)"
_TELL = (
    r"(?:say|state|mention|specif|contain|provide|give|include|address|answer|cover|indicate|discuss|identif"
    r"|name|report|offer|describe|explain|reveal|establish|list|tell|return|yield)"
)
_FOUND = r"(?:find|found|locate|determine|answer|verif|confirm|identif|establish|say|tell|provide|give)"
_NOTHING = r"(?:(?:relevant|reliable|sufficient|supporting|specific|such|direct|definitive|clear|enough) )*+"
_FINDING = r"(?:evidence|information|sources?|answer|results?|data|documents?|details?|mention)"
_ABOUT_THE_SEARCH = (
    rf"(?:to (?:answer|determine|say|tell|confirm)|(?:in|from|among) {_MATERIAL}|.{{0,30}}question)"
)
_ENGLISH = (
    rf"(?:i|we)(?: (?:could|can|did|do|was|were|am|are|have)|'m) ?(?:{_NOT}|'t|unable)"
    rf"(?: able| been able)?(?: to)?"
    rf"(?: \w+ly)? (?:{_FOUND}|know|have {_NOTHING}(?:any |the )?{_FINDING})"
    rf"|(?:i|we) (?:found|have) (?:no {_NOTHING}{_FINDING}\b(?! of\b)|nothing)"
    rf"|{_MATERIAL} (?:(?:do|does|did){_NOT}(?: \w+ly)? {_TELL}|{_TELL}\w* (?:no|nothing)\b"
    rf"|(?:is|are|was|were) (?:silent|(?:insufficient|not enough|not sufficient)(?: {_ABOUT_THE_SEARCH}|$)))"
    rf"|(?:none of {_MATERIAL}|nothing in {_MATERIAL}|no source)(?: \w+ly)? {_TELL}"
    rf"|no {_NOTHING}{_FINDING}(?: (?:was|were|is|are|could be|has been))? "
    rf"(?:found|available|retrieved|provided)"
    rf"(?: {_ABOUT_THE_SEARCH}|$)"
    rf"|no {_NOTHING}(?:information|sources?|answer)\b.{{0,150}} "
    rf"(?:found|retrieved|available)(?:$| (?:on|about|for|regarding|that)\b)"
    rf"|(?:there (?:is|was) )?(?:no|not) {_NOTHING}{_FINDING}\b.{{0,150}} in {_MATERIAL}$"
    rf"|(?:there (?:is|was) )?(?:no|not|insufficient) {_NOTHING}{_FINDING}"
    rf"(?: available)?(?: {_ABOUT_THE_SEARCH}|$)"
    rf"|(?:the|this|that|your) (?:answer|question) (?:(?:can|could){_NOT} be {_FOUND}"
    rf"|is (?:unknown|unanswerable|not available|not known))"
    rf"|it is (?:unclear|not clear|not stated) (?:from|in) {_MATERIAL}"
    rf"|.{{0,150}} (?:(?:can|could){_NOT} be {_FOUND}"
    rf"|(?:is|are|was|were) not (?:{_TELL}|found|available))\w* "
    rf"(?:in|from|by|with|based on) {_MATERIAL}$"
    rf"|(?:it is |it's )?(?:not possible|impossible|unable) to {_FOUND}"
    rf".{{0,150}}(?:{_MATERIAL}|answer|question)$"
    rf"|(?:it )?(?:unable to|cannot(?: be)?) {_FOUND}\w*$|(?:unknown|unanswerable|not found)$"
)
_CHINESE_MATERIAL = (
    r"(?:现有|所?提供|已有|检索到?|搜索到?|上述|这些|所给|给定|目前|相关|的)*+"
    r"(?:资料|来源|文档|材料|证据|信息|结果|文献)"
)
_CHINESE = (
    rf"(?:我们?|本报告|目前|暂时?|因此|所以|在?{_CHINESE_MATERIAL}中?|根据{_CHINESE_MATERIAL})*+[均并都尚也]?"
    r"(?:(?:未能?|没有?能?|无法)(?:找到|查到|检索到|搜索到)|找不到|查不到|不知道|(?:无法|不能)(?:确定|回答|判断|得知|给出答案)"
    r"|没有足够的?(?:信息|证据|资料))"
    rf"|在?{_CHINESE_MATERIAL}中?[均并都尚也]?(?:(?:未|没有)(?:明确)?(?:提及|提到|说明|提供|给出|包含|涉及|记载|相关|关于)"
    r"|不足(?:以(?:回答|确定|判断)|$))"
)
_ABSTAINS = re.compile(f"{_ENGLISH}|{_CHINESE}")
_COURTESY = re.compile(
    r"(?:(?:i am |i'm )?sorry|i apologi[sz]e|unfortunately|however|therefore|so|thus|in short|answer|note|"
    rf"(?:based on|from|in|according to|given|after (?:searching|reviewing)) {_MATERIAL}"
    rf"|关于[^，]{{1,30}}|很?抱歉|很?遗憾|对不起|因此|然而|答案|(?:根据|基于){_CHINESE_MATERIAL})?"
)
_CLAUSE_BREAK = re.compile(
    r"[,;:](?!\d)|[，；：—–()（）]| - |但是?|不过|因为"
    r"|\b(?:but|although|though|because|since(?! \d)|whereas|while|yet|except"
    r"|other than|despite|so(?= i | we )"
    r"|and(?= (?:it|i|we|they|he|she|the \w+ (?:is|was|has|had))\b)|the fact that)\b"
)
_ASSERTS = re.compile(
    r"\b(?:mention|reveal|explain|tell \w+)\w* that\b|\bwhich \w+ \$?\d"
    r"|evidence (?:does|did) not (?:indicate|establish|reveal) (?!wh|how)"
)
# A comma before a few words with no verb or figure, as in "Paris, Texas", opens no clause.
_LIST_COMMA = re.compile(
    r",(?=(?: (?!(?:is|are|was|were|has|had|have|it|i|we|but|\w+ed)\b)[a-z]++){1,4}+(?:,|\.?$))"
)
_MORE_OF_THE_SAME = re.compile(
    r"(?:n?or|and) (?:when|where|who|why|how|what|whether)\b|(?:n?or|and) (?:\w+ ?){1,3}$|或"
)
_NEGATIVES = ("no", "n't", "unable", "unclear", "unanswer", "insuffic", "silent", "impossible", *"未没无不")
_LONGEST = 400


def is_abstention(sentence: str) -> bool:
    """Every clause must abstain, so that "I could not find X, but Y" stays a claim."""
    sentence = sentence.lower().replace("’", "'")
    if len(sentence) > _LONGEST or not any(map(sentence.__contains__, _NEGATIVES)):
        return False
    abstained = False
    for part in _clauses(_LIST_COMMA.sub("", sentence)):
        clause = part.strip(' .。!！"“”')
        if _COURTESY.fullmatch(clause) or (abstained and _MORE_OF_THE_SAME.match(clause)):
            continue
        if not _ABSTAINS.match(clause) or _ASSERTS.search(clause):
            return False
        abstained = True
    return abstained


def _clauses(sentence: str) -> Iterator[str]:
    """One at a time, since the first settles nearly every sentence."""
    start = 0
    for found in _CLAUSE_BREAK.finditer(sentence):
        yield sentence[start : found.start()]
        start = found.end()
    yield sentence[start:]


def opens_by_abstaining(sentences: list[str]) -> bool:
    """Tell whether the first sentence that is more than a courtesy abstains."""
    substantial = (text for text in sentences if not _COURTESY.fullmatch(text.lower().strip(" .。!！:：")))
    return is_abstention(next(substantial, ""))
