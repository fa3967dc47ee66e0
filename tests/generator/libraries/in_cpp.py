import hashlib
from array import array
from pathlib import Path

from .registry import library


@library("libicu-dev", "unicode/unistr.h unicode/translit.h --pkg-config icu-i18n")
def icu(m):
    text, out = m.icu.UnicodeString.fromUTF8("straße"), bytearray(16)
    assert text.toUpper().length() == 7
    assert out[: text.extract(0, 7, out, 16, "utf-8")] == b"STRASSE"


@library("libxapian-dev", "xapian.h --pkg-config xapian-core")
def xapian(m):
    x = m.Xapian
    database, document = x.WritableDatabase("", x.DB_BACKEND_INMEMORY), x.Document()
    document.add_term("ring")
    document.set_data("found")
    database.add_document(document)
    enquire = x.Enquire(database)
    enquire.set_query(x.Query("ring"))
    assert enquire.get_mset(0, 10).begin().get_document().get_data() == "found"


@library("libspdlog-dev", "spdlog/spdlog.h spdlog/sinks/basic_file_sink.h --pkg-config spdlog")
def spdlog(m):
    logger = m.spdlog.logger("a", m.spdlog.sinks.basic_file_sink_mt("log"))
    logger.log(m.spdlog.level.warn, "hello")
    logger.flush()
    assert Path("log").read_text().endswith("[a] [warning] hello\n")


@library(
    "libxerces-c-dev",
    "xercesc/parsers/XercesDOMParser.hpp xercesc/dom/DOM.hpp xercesc/util/PlatformUtils.hpp "
    "--pkg-config xerces-c",
)
def xerces(m):
    Path("a.xml").write_text("<a><b/><c/></a>")
    m.xercesc.XMLPlatformUtils.Initialize()
    parser = m.xercesc.XercesDOMParser()
    parser.parse("a.xml")
    root = parser.getDocument().getDocumentElement()
    assert (root.getChildElementCount(), root.getTagName()) == (2, "a")


@library(
    "qtbase5-dev", "QtCore/qurl.h QtCore/qjsondocument.h QtCore/qjsonobject.h --pkg-config Qt5Core"
)
def qt(m):
    url = m.QUrl(m.QString("http://localhost:81/a"))
    assert (url.port(), url.path().toStdString()) == (81, "/a")


@library("libeigen3-dev", "Eigen/Dense --pkg-config eigen3")
def eigen(m):
    matrix = m.Eigen.Matrix3d()
    matrix.setIdentity()
    assert (matrix.determinant(), matrix.trace()) == (1, 3)


@library(
    "libopencv-imgproc-dev",
    "opencv2/imgproc.hpp -I /usr/include/opencv4 -l opencv_imgproc -l opencv_core",
)
def opencv(m):
    cv = m.cv
    picture, small = cv.Mat(8, 8, m.CV_8UC1, cv.Scalar(9)), cv.Mat()
    cv.resize(picture, small, cv.Size(4, 2))
    assert (small.rows, small.cols, cv.sum(small)[0]) == (2, 4, 72)


@library("libconfig++-dev", "libconfig.h++ --pkg-config libconfig++")
def libconfig(m):
    config = m.libconfig.Config()
    config.readString('name = "Shop"; books = ({ title = "Dune"; qty = 5; });')
    root = config.getRoot()
    book = root["books"][0]
    assert (config.lookup("name").c_str(), book["title"].c_str()) == ("Shop", "Dune")
    assert int(book["qty"]) == 5
    root.add("open", m.libconfig.Setting.TypeBoolean).assign(True)
    config.writeFile("a.cfg")
    assert "open = true;" in Path("a.cfg").read_text()


@library("libgeographiclib-dev", "GeographicLib/Geodesic.hpp --pkg-config geographiclib")
def geographiclib(m):
    metres = m.interop.Ref(0.0)
    m.GeographicLib.Geodesic.WGS84().Inverse(-41.32, 174.81, 40.96, -5.50, metres)
    assert round(metres.value, 3) == 19959679.267


@library("libcrypto++-dev", "cryptopp/sha.h --pkg-config libcrypto++")
def cryptopp(m):
    state = m.CryptoPP.SHA256()
    state.Update(b"abc", 3)
    digest = bytearray(state.DigestSize())
    state.Final(digest)
    assert (state.AlgorithmName(), digest) == ("SHA-256", hashlib.sha256(b"abc").digest())


@library("libntl-dev", "NTL/ZZ.h -l ntl -l gmp")
def ntl(m):
    n = m.NTL
    a, b = n.power(n.ZZ(2), 100), n.ZZ(6)
    assert str((a + 1) * (b + 1)) == str((2**100 + 1) * 7)
    assert n.ProbPrime(n.power(n.ZZ(2), 127) - 1) and n.GCD(a, b) == 2


@library("libdouble-conversion-dev", "double-conversion/double-conversion.h -l double-conversion")
def double_conversion(m):
    d, text = m.double_conversion, bytearray(32)
    builder = d.StringBuilder(text, len(text))
    assert d.DoubleToStringConverter.EcmaScriptConverter().ToShortest(1e21 / 3, builder)
    assert builder.Finalize() == "333333333333333300000"
    reader = d.StringToDoubleConverter(d.StringToDoubleConverter.ALLOW_HEX, 0, -1, "inf", "nan")
    assert reader.StringToDouble("0x1234", 6, m.interop.Ref(0)) == 4660


@library("libmarisa-dev", "marisa.h --pkg-config marisa")
def marisa(m):
    keys, trie, agent = m.marisa.Keyset(), m.marisa.Trie(), m.marisa.Agent()
    for key in ("a", "app", "apple", "bat"):
        keys.push_back(key)
    trie.build(keys)
    agent.set_query("apples")
    lengths = []
    while trie.common_prefix_search(agent):
        lengths.append(agent.key().length())
    assert lengths == [1, 3, 5]


@library("libcctz-dev", "cctz/civil_time.h cctz/time_zone.h -l cctz")
def cctz(m):
    c = m.cctz
    pacific = c.time_zone()
    assert c.load_time_zone("America/Los_Angeles", pacific)
    moment = c.convert(c.civil_second(2015, 9, 22, 9, 0, 0), pacific)
    assert c.convert(moment, c.utc_time_zone()).hour() == 16
    day = c.civil_day(2016, 2, 28) + 2
    assert (day.month(), day.day(), c.get_weekday(day)) == (3, 1, c.weekday.tuesday)


@library("libimath-dev", "ImathVec.h ImathMatrix.h --pkg-config Imath")
def imath(m):
    i = m.Imath
    x, y = i.V3f(1, 0, 0), i.V3f(0, 2, 0)
    assert x.cross(y) == i.V3f(0, 0, 2) and (x + y).length2() == 5
    matrix = i.M44f()
    matrix.setScale(2.0)
    assert matrix.inverse().determinant() == 0.125


@library("libpolyclipping-dev", "polyclipping/clipper.hpp -l polyclipping")
def clipper(m):
    c = m.ClipperLib

    def square(low, high):
        return [c.IntPoint(*each) for each in ((low, low), (high, low), (high, high), (low, high))]

    job, solution = c.Clipper(), m.interop.Ref([])
    job.AddPath(square(0, 10), c.ptSubject, True)
    job.AddPath(square(6, 20), c.ptClip, True)
    assert job.Execute(c.ctIntersection, solution, c.pftNonZero, c.pftNonZero)
    assert [c.Area(path) for path in solution.value] == [16]


@library("libpoco-dev", "Poco/URI.h Poco/MD5Engine.h -l PocoFoundation")
def poco(m):
    uri = m.Poco.URI("http://localhost:88/sample?a=b%20c#part")
    assert (uri.getPort(), uri.getPath(), uri.getFragment()) == (88, "/sample", "part")
    assert uri.getQueryParameters() == [("a", "b c")]
    engine = m.Poco.MD5Engine()
    engine.update("abc")
    assert m.Poco.DigestEngine.digestToHex(engine.digest()) == hashlib.md5(b"abc").hexdigest()


@library(
    "libqpdf-dev",
    "qpdf/QPDF.hh qpdf/QPDFWriter.hh qpdf/QPDFPageDocumentHelper.hh --pkg-config libqpdf",
)
def qpdf(m):
    document = m.QPDF()
    document.emptyPDF()
    page = m.QPDFObjectHandle.parse("<< /Type /Page /MediaBox [0 0 612 792] /Resources << >> >>")
    m.QPDFPageDocumentHelper(document).addPage(document.makeIndirectObject(page), True)
    m.QPDFWriter(document, "a.pdf").write()
    again = m.QPDF()
    again.processFile("a.pdf")
    assert again.getRoot().getKey("/Pages").getKey("/Count").getIntValue() == 1


@library("libsqlitecpp-dev", "SQLiteCpp/SQLiteCpp.h -l SQLiteCpp -l sqlite3")
def sqlitecpp(m):
    s = m.SQLite
    database = s.Database(":memory:", s.OPEN_READWRITE | s.OPEN_CREATE)
    database.exec("CREATE TABLE test (size, name); INSERT INTO test VALUES (5, 'a'), (7, 'b')")
    query, rows = s.Statement(database, "SELECT * FROM test WHERE size > ?"), []
    query.bind(1, 6)
    while query.executeStep():
        rows.append((query.getColumn(0).getInt(), query.getColumn("name").getString()))
    assert rows == [(7, "b")]


@library("libkyotocabinet-dev", "kcpolydb.h --pkg-config kyotocabinet")
def kyotocabinet(m):
    kind, value = m.kyotocabinet.PolyDB, m.interop.Ref("")
    database = kind()
    assert database.open("a.kch", kind.OWRITER | kind.OCREATE)
    assert database.set("foo", "hop") and database.set("bar", "step")
    assert database.get("foo", value) and (value.value, database.count()) == ("hop", 2)
    assert not database.get("baz", value) and database.error().name() == "no record"
    assert database.close()


@library("libgmp-dev", "gmpxx.h --pkg-config gmpxx")
def gmpxx(m):
    a, b = m.mpz_class(1234), m.mpz_class("-5678")
    a += b
    assert (a.get_str(), m.mpz_class(a * b).get_str()) == ("-4444", str(4444 * 5678))


@library("nlohmann-json3-dev", "nlohmann/json.hpp")
def nlohmann(m):
    value = m.nlohmann.json.parse('{"pi": 3.141, "list": [1, 0, 2]}')
    assert (value["list"].size(), value["pi"].is_number_float()) == (3, True)
    assert value.dump() == '{"list":[1,0,2],"pi":3.141}'


@library("libsfml-dev", "SFML/Graphics/Image.hpp --pkg-config sfml-graphics")
def sfml(m):
    image, again = m.sf.Image(), m.sf.Image()
    image.create(4, 2, m.sf.Color.Red)
    image.setPixel(1, 1, m.sf.Color(1, 2, 3))
    assert image.saveToFile("a.png") and again.loadFromFile("a.png")
    assert (again.getSize().x, again.getPixel(1, 1).b) == (4, 3)
    assert again.getPixel(0, 0) == m.sf.Color.Red


@library("libexiv2-dev", "exiv2/exif.hpp --pkg-config exiv2")
def exiv2(m):
    data = m.Exiv2.ExifData()
    data["Exif.Image.Model"].assign("Test 1")
    found = data.findKey(m.Exiv2.ExifKey("Exif.Image.Model"))
    assert [(each.key(), each.toString()) for each in data] == [("Exif.Image.Model", "Test 1")]
    assert found != data.end()
    data.erase(found)
    assert data.empty()


@library("libhunspell-dev", "hunspell.hxx --pkg-config hunspell")
def hunspell(m):
    Path("a.aff").write_text("TRY esianrtolcdugmphbyfvkwz\nSFX S Y 1\nSFX S 0 s .\n")
    Path("a.dic").write_text("2\nhello\nwork/S\n")
    checker = m.Hunspell("a.aff", "a.dic")
    assert checker.spell("works") and not checker.spell("hellos")
    assert checker.suggest("helo") == ["hello"]


@library("libzxing-dev", "ZXing/MultiFormatWriter.h ZXing/BitMatrix.h --pkg-config zxing")
def zxing(m):
    writer = m.ZXing.MultiFormatWriter(m.ZXing.BarcodeFormat.QRCode).setMargin(0)
    matrix = writer.encode("hello", 0, 0)
    assert (matrix.width(), [matrix.get(x, 0) for x in range(8)]) == (21, [True] * 7 + [False])


@library("libprimesieve-dev", "primesieve.hpp -l primesieve")
def primesieve(m):
    primes = m.primesieve.iterator()
    assert [primes.next_prime() for _ in range(4)] == [2, 3, 5, 7]
    assert (m.primesieve.count_primes(0, 1000), m.primesieve.nth_prime(1000)) == (168, 7919)


@library("libtinyobjloader-dev", "tiny_obj_loader.h -l tinyobjloader")
def tinyobjloader(m):
    reader = m.tinyobj.ObjReader()
    assert reader.ParseFromString("v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4\n", "")
    assert reader.GetAttrib().vertices[3:6] == [1, 0, 0]
    assert len(reader.GetShapes()[0].mesh.indices) == 6


@library(
    "liblog4cpp5-dev",
    "log4cpp/Category.hh log4cpp/FileAppender.hh log4cpp/SimpleLayout.hh -l log4cpp",
)
def log4cpp(m):
    log = m.log4cpp
    root, appender = log.Category.getRoot(), log.FileAppender("default", "log")
    root.setPriority(log.Priority.WARN)
    root.addAppender(appender)
    root.warn("kept")
    root.info("dropped")
    root.removeAllAppenders()
    assert Path("log").read_text().endswith(" WARN  : kept\n")


@library("libnlopt-cxx-dev", "nlopt.hpp -l nlopt")
def nlopt(m):
    search = m.nlopt.opt(m.nlopt.LN_NELDERMEAD, 2)
    search.set_min_objective(lambda x, _slope, _data: (x[0] - 1) ** 2 + (x[1] + 2) ** 2, None)
    search.set_xtol_rel(1e-8)
    assert [round(each, 4) for each in search.optimize([0.0, 0.0])] == [1, -2]


@library("libboost-filesystem-dev", "boost/filesystem/operations.hpp -l boost_filesystem")
def boost_filesystem(m):
    files = m.boost.filesystem
    Path("a.txt").write_text("four")
    path = files.path(".") / "a.txt"
    assert files.exists(path) and (files.file_size(path), path.extension().string()) == (4, ".txt")


@library("libre2-dev", "re2/re2.h --pkg-config re2")
def re2(m):
    engine, text = m.re2.RE2, m.interop.Ref("yabba dabba doo")
    assert engine.GlobalReplace(text, "b+", "d") == 2 and text.value == "yada dada doo"
    assert engine.FullMatch("hello", "h.*o") and not engine.FullMatch("hello", "e")


@library("rapidjson-dev", "rapidjson/document.h rapidjson/writer.h rapidjson/stringbuffer.h")
def rapidjson(m):
    document = m.rapidjson.Document()
    document.Parse('{"name": "ring", "size": 10}')
    size = document["size"]
    size.SetInt(size.GetInt() + 1)
    assert (document["name"].GetString(), document["size"].GetInt()) == ("ring", 11)


@library("libhowardhinnant-date-dev", "date/date.h")
def date(m):
    d = m.date
    day = d.year(2015) / d.month(3) / d.day(22)
    assert (str(day + d.months(11)), str(day + d.years(1))) == ("2016-02-22", "2016-03-22")


@library("libmuparser-dev", "muParser.h -l muparser")
def muparser(m):
    parser, a = m.mu.Parser(), array("d", [3])
    parser.DefineVar("a", a)
    parser.SetExpr("a * 2 + min(10, a)")
    assert parser.Eval() == 9
    parser.DefineFun("square", lambda x: x * x)
    parser.SetExpr("square(a) + 1")
    assert parser.Eval() == 10
    parser.DefineFun("less", lambda x, y: x - y)
    parser.SetExpr("less(square(a), 2)")
    assert parser.Eval() == 7


@library("libcpptoml-dev", "cpptoml.h", "only the result of `get_as` shows its type")
def cpptoml(m):
    with open("settings.toml", "w") as file:
        file.write('port = 5\n[server]\nhost = "a"\n')
    settings = m.cpptoml.parse_file("settings.toml")
    assert settings.get_table("server").contains("host")
    assert settings.get_as["long"]("port").value_or(0) == 5
