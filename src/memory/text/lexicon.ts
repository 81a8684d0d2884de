// Words that say nothing about a topic. A language without a list here relies on how common a word is in the chat.

export const list = (words: string): string[] => words.trim().split(/\s+/);

/** Left out of the index and of queries. */
export const FUNCTION_WORDS = new Set(
  list(`
  a about after again all also am an and any are aren as at be because been before being both but by can could couldn
  d did didn do does doesn doing don done during each either else ever for from had hadn has hasn have haven having he
  her here hers herself him himself his how i if in into is isn it its itself just ll m me might more most much must my
  myself no nor not of off on once only onto or other our ours out over own re s same shall she should shouldn so some
  such t than that the their theirs them themselves then there these they this those through to too until up us ve
  very was wasn we were weren what when where whether which while who whom whose why with would wouldn you your yours
  yourself im ive dont didnt cant whats thats youre u ur

  ada adalah agar akan aku anda apa apakah atau bagaimana bahwa belum berapa bisa dalam dan dari deh dengan di dia
  dong gak gimana ia ini itu jadi jika juga kah kalau kalian kami kamu kan kapan karena ke kenapa kita kok lah mana
  mengapa mereka nggak nih nya oleh pada para pun saja aja sangat saya sebagai sedang siapa sih sudah tak tapi telah
  tentang tetapi tidak udah untuk yang

  나 내 너 네 저 제 우리 저희 그 이 그거 이거 저거 그게 이게 그것 이것 거 게 것 걸 건 수 좀 더 또 다 안 못 잘 왜 뭐 뭘 뭐야 뭐지 뭐였지
  뭐예요 무엇 무슨 어떤 어떻게 어디 어디야 언제 언제야 누구 누구야 누가 몇 얼마 그리고 그래서 그런데 근데 하지만 그냥 너무 정말 진짜 아주 난 넌 날 때
  있어 있어요 있는 있다 있었어 없어 했어 했어요 해 해요 했지 하는 하고 한 할 합니다 같아 같아요 거야 거예요 싶어 싶다 돼 줘 해줘

  の は が を に へ と で も や か ね よ な だ た て し です ます でした ました から まで より これ それ あれ この その あの どの ここ そこ
  どこ だれ いつ なに なん なぜ どう どんな こと もの ある いる する した して なる ない ません ください けど でも そして だっけ ですか
  ますか について という ている ていた てい だった あり あります なので だから しま 私 僕 俺 何 誰 彼 彼女 あなた

  的 了 是 在 我 你 您 他 她 它 们 們 我们 你们 他们 我們 我的 你的 他的 她的 这 那 這 这个 那个 這個 那個 这些 那些 吗 嗎 呢 吧 啊 呀 哦 嘛
  啦 和 与 跟 或 也 都 就 还 還 很 不 没 沒 没有 沒有 有 个 個 一个 一個 一下 什么 什麼 怎么 怎麼 为什么 哪 哪里 哪裡 哪儿 哪个 谁 几 多少
  时候 時候 把 被 给 对 从 到 着 过 得 地 要 会 能 可以 但是 因为 所以 如果 来着 是不是 不是 就是 我是 你是 是的`),
);

/** Greetings, thanks, reactions and words that fit any topic: searchable, but no reason to bring up the past. */
export const CHATTER = `
  hi hello hey heya hiya yo howdy morning afternoon evening night goodnight bye goodbye later soon cya welcome cheers
  thanks thank thx ty sorry apologies appreciate congrats congratulations luck ok okay k alright sure yes yeah yep yup
  nope nah right true exactly indeed agreed absolutely definitely totally fine good great nice cool awesome amazing
  wonderful perfect excellent brilliant lovely sweet fantastic interesting funny fun bad wow oh ah hmm haha hahaha hehe
  lol omg oops ugh fair glad happy tired sleepy bored busy understood gotcha friend buddy mate dear guys

  halo hai selamat pagi siang sore malam kabar terima kasih makasih trims sama maaf ya iya oke sip baik bagus mantap
  keren hebat benar betul setuju wah wkwk wkwkwk jumpa dadah banget sekali siap semoga senang capek lelah lucu

  안녕 하이 반가워 반갑습니다 고마워 감사 고맙습니다 땡큐 미안 죄송 응 예 아니 그래 그렇구나 맞아 맞습니다 알겠어 알았어 오케이 좋아 좋은 좋네
  좋다 괜찮아 대박 최고 멋지다 수고 고생 피곤 졸려 심심 배고파 웃기다 화이팅 축하 오랜만

  こんにちは こんばんは おはよう おはようございます おやすみ おやすみなさい ありがとう ありがとうございます ありがとうございました どうも
  すみません ごめん ごめんなさい よろしく お疲れ様 さようなら またね じゃあね はい うん いいえ ええ そうですね なるほど わかりました わかった
  分かった 了解 大丈夫 いい いいね すごい 本当 ほんと 最高 元気 眠い 疲れた 暇 面白い 楽しい 助かった 頑張って オッケー 久しぶり 笑

  你好 您好 嗨 哈喽 早 早上好 早安 午安 晚上好 晚安 再见 再見 拜拜 谢谢 謝謝 感谢 多谢 不客气 对不起 抱歉 不好意思 没关系 没事 没问题 好 好的
  好吧 行 嗯 嗯嗯 哈哈 哈哈哈 明白 懂 收到 不错 太好了 太棒了 厉害 有意思 辛苦 累 困 无聊 加油

  hola gracias buenos buenas dias noches adios bonjour salut merci hallo danke guten ciao grazie ola obrigado obrigada
  czesc dzieki привет спасибо

  please pls maybe course well really pretty quite actually anyway still now today tonight tomorrow day weekend time
  long moment minute second sec bit lot little thing stuff something anything nothing everything everyone one go get
  see know think guess mean say tell talk chat ask let make take come look sound seem feel hope want need like love
  help try keep wait hold continue carry ahead back care worry problem mind matter sense enough sleep hear idea point
  way new next best better work will never always understand user remember remind note

  tolong silakan sampai nanti besok hari tidur dulu lagi banyak lanjut mengerti paham tahu mau boleh sebentar tunggu
  masalah hati santai ngapain makan ingat pengguna

  아침 밤 하루 오늘 내일 지금 요즘 이따 나중 다음 주말 자 봐 가 지내 지냈어 주무세요 보내 계속 잠깐 잠시 밥 먹었어 뭐해 어때 기억 사용자

  お願いします 今日 明日 今 最近 後で 続けて ちょっと 待って 調子 覚えて ユーザー

  见 回头 知道 真的 真 太 今天 明天 现在 最近 怎么样 继续 请 等 稍等 非常 吃饭 记住 用户`;

/** English forms that a stemmer cannot join, each as `base/form/form`. */
export const BASE_FORMS = new Map(
  list(`
  become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught child/children
  choose/chose/chosen come/came draw/drew/drawn drink/drank/drunk drive/drove/driven eat/ate/eaten fall/fell/fallen
  feed/fed feel/felt fight/fought find/found fly/flew/flown foot/feet forget/forgot/forgotten get/got/gotten
  give/gave/given go/went/gone/goes grow/grew/grown hear/heard hide/hid/hidden hold/held keep/kept know/knew/known
  lead/led lend/lent lose/lost make/made man/men mean/meant meet/met pay/paid ride/rode/ridden run/ran say/said
  see/saw/seen sell/sold send/sent shoot/shot sing/sang/sung sit/sat sleep/slept speak/spoke/spoken spend/spent
  steal/stole/stolen swim/swam take/took/taken teach/taught tell/told think/thought throw/threw/thrown tooth/teeth
  wake/woke wear/wore/worn win/won woman/women write/wrote/written`).flatMap((forms) => {
    const [base = "", ...others] = forms.split("/");
    return others.map((form): [string, string] => [form, base]);
  }),
);

/** In English and Indonesian, with their abbreviations. */
export const MONTH_NAMES = list(`
  january januari jan february februari feb march maret mar april apr may mei june juni jun july juli jul
  august agustus aug september sept sep october oktober oct november nov december desember dec`);
